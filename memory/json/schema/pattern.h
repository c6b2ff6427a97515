#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "events/error.h"

namespace respool {

/// An ECMA-262 regular expression, run by ICU on code points. Cheap to copy, and usable from any thread.
class TextPattern {
 public:
  /// Also takes what Pydantic's patterns add: `(?i)`, `(?P<name>`, `\A` and `\z`. Refuses back-references and
  /// look-behinds of unbounded length. Recent patterns are remembered, so compiling again is quick.
  static Result<TextPattern> compile(const std::string& source);

  /// Whether `source` is well formed. Remembers nothing, since the text may be private.
  static bool is_well_formed(std::string_view source);

  /// Whether it matches anywhere in `text`. A long search asks `may_go_on` about every millisecond, and gives
  /// no answer if that says no, or if the search runs out of room.
  std::optional<bool> search(std::string_view text, const std::function<bool()>& may_go_on) const;

  const std::string& source() const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace respool
