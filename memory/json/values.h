#pragma once

#include <compare>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "events/json.h"

// What schemas and patches both need to know about a JSON value. Integers beyond 64 bits, which
// `parse_json` holds as digits, count as numbers throughout.
namespace respool {

inline bool is_numeric(const Json& value) { return value.is_number() || value.is_binary(); }

/// True of 1.0 too.
bool is_whole_number(const Json& value);

/// A total order in which numbers are equal by value: 1 equals 1.0, and neither equals true.
std::weak_ordering compare_values(const Json& left, const Json& right);

/// Exact on the decimal digits, so 0.3 is a multiple of 0.1. `divisor` is positive and fits 64 bits.
bool is_multiple_of(const Json& number, const Json& divisor);

struct Extent {
  std::size_t bytes = 0;  // roughly, in memory
  std::size_t depth = 0;  // 0 for a scalar
};
Extent extent_of(const Json& value);

/// "a string", "an array", "null" and so on.
std::string_view kind_in_words(const Json& value);

/// `text`, cut between characters and ended with "..." if it is longer than `max_bytes`.
std::string shortened(std::string_view text, std::size_t max_bytes);

/// The value as JSON, short enough for a message.
std::string in_brief(const Json& value);

/// The first few of `values` for a message, and how many more there are.
std::string listed_in_brief(const std::vector<Json>& values);

/// The unescaped steps of a JSON Pointer (RFC 6901).
Result<std::vector<std::string>> pointer_steps(std::string_view pointer);
void append_pointer_step(std::string& pointer, std::string_view step);

/// The member or element that one step of a pointer names, or null.
const Json* child_at(const Json& parent, const std::string& step);

}  // namespace respool
