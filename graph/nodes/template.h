#pragma once

#include <string>
#include <vector>

#include "events/lazy_json.h"

namespace respool {

/// A Mustache template without partials. Nothing is escaped, and what a variable holds is never read as a
/// template. Text is written as it is, null and missing values as nothing, and the rest as JSON. A section is
/// skipped for null, false, "", [] and {}. Names are paths, so {{messages.-1.content}} parses one message.
/// Any thread may render at any time.
class Template {
 public:
  /// Renders as empty text.
  Template() = default;
  static Result<Template> parse(const std::string& source);

  bool empty() const { return parts_.empty(); }
  std::string render(const Lookup& lookup) const;
  /// The names that only the lookup can supply. Those inside a section may be members of its value.
  std::vector<JsonPath> variables() const;
  /// The first variable that would be written as nothing, if any.
  std::optional<JsonPath> first_blank(const Lookup& lookup) const;

  struct Part {
    enum class Kind : std::uint8_t { text, line_end, comment, variable, section, inverted_section };
    Kind kind;
    std::string text;
    JsonPath name;
    std::vector<Part> children;
  };

 private:
  std::vector<Part> parts_;
};

}  // namespace respool
