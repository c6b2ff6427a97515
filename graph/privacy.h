#pragma once

#include <bitset>
#include <map>
#include <optional>
#include <string>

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
  struct Match {
    std::size_t at;
    std::size_t size;
    const std::string* label;
  };

  std::optional<Match> find(std::string_view text, std::size_t from) const;
  void mask_within(Json& value) const;

  std::map<std::string, std::string, std::less<>> labels_;  // by value, also as it stands in JSON
  std::bitset<256> first_bytes_;
};

}  // namespace respool
