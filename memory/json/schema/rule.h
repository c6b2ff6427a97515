#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "events/json.h"
#include "memory/json/schema/formats.h"
#include "memory/json/schema/pattern.h"

namespace respool {

/// One schema or subschema, compiled. Rules point at each other, and may form cycles.
struct SchemaRule {
  using Link = const SchemaRule*;
  using Links = std::vector<Link>;

  /// A bit for each kind of value. The type "number" is kInteger and kFraction.
  enum Kind : std::uint8_t {
    kNull = 1,
    kBoolean = 2,
    kInteger = 4,
    kFraction = 8,
    kString = 16,
    kArray = 32,
    kObject = 64,
    kAnything = 127,
  };

  struct CountRange {
    std::size_t least = 0;
    std::size_t most = SIZE_MAX;
  };

  unsigned kinds = kAnything;                // none for the schema `false`
  std::optional<std::vector<Json>> choices;  // `enum` and `const`, sorted by compare_values
  std::optional<Json> default_value;

  // Rules for the same value
  Link reference = nullptr;
  Links all_of, any_of, one_of;
  Link negated = nullptr;
  Link condition = nullptr, then = nullptr, otherwise = nullptr;
  std::vector<std::pair<std::string, Link>> dependent_rules;

  // Numbers; null when not given
  Json minimum, maximum, exclusive_minimum, exclusive_maximum, multiple_of;

  // Strings
  CountRange length;
  std::optional<TextPattern> pattern;
  const TextFormat* format = nullptr;

  // Arrays
  CountRange item_count;
  Links prefix_items;
  Link items = nullptr, unevaluated_items = nullptr, contains = nullptr;
  CountRange contained_count{.least = 1};
  bool has_unique_items = false;

  // Objects
  CountRange property_count;
  std::map<std::string, Link, std::less<>> properties;
  std::vector<std::pair<TextPattern, Link>> pattern_properties;
  Link additional_properties = nullptr, unevaluated_properties = nullptr, property_names = nullptr;
  std::vector<std::string> required;
  std::vector<std::pair<std::string, std::string>> dependent_required;  // the first needs the second

  /// The rule for an array's element, or null.
  Link item_rule(std::size_t index) const {
    return index < prefix_items.size() ? prefix_items[index] : items;
  }
};

}  // namespace respool
