#pragma once

#include <optional>
#include <string_view>

#include "memory/json/schema/pattern.h"

namespace respool {

/// A value of `format` that can be enforced. Text has the format if it passes both tests that are given.
struct TextFormat {
  std::string_view expected;  // for a message: "a date such as 2024-05-31"
  std::optional<TextPattern> pattern;
  bool (*test)(std::string_view text) = nullptr;
};

/// Null if the format is unknown. The result lives as long as the program.
const TextFormat* find_format(std::string_view name);

/// Whether `name` is one of Zod's own formats, which it defines by a `pattern` beside the name.
bool is_format_defined_by_pattern(std::string_view name);

}  // namespace respool
