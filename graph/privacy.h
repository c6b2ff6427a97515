#pragma once

#include <string>
#include <vector>

#include "events/value.h"

// Runtime context, and values of `configurable` that look like secrets, never reach the disk or the logs.
namespace respool {

/// Removes from `configurable`, at any depth, the members whose name or value looks like a secret, and
/// returns them in the same shape; null if there are none.
Json take_secrets(Json& configurable);

/// Hides a run's private values in what is recorded about it, putting "[name]" in their place.
class Mask {
 public:
  void hide(const Json& values, const std::string& name = {});

  std::string over(std::string text) const;
  /// Masks the strings and numbers inside, so that the JSON stays valid.
  Blob over(const Blob& json) const;
  List over(const List& elements) const;

 private:
  struct Hidden {
    std::string text;
    std::string escaped;  // as it stands in JSON
    std::string label;
  };

  void mask_within(Json& value) const;

  std::vector<Hidden> hidden_;  // longest first, since one may hold another
};

}  // namespace respool
