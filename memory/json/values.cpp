#include "memory/json/values.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>

#include <fmt/format.h>

namespace respool {
namespace {

/// Exact, since a long double holds any 64-bit integer.
long double widened(const Json& number) {
  if (number.is_number_unsigned()) return number.get<std::uint64_t>();
  if (number.is_number_integer()) return number.get<std::int64_t>();
  return number.get<double>();
}

std::string whole_digits(const Json& number) {
  return number.is_number_float() ? fmt::format("{:.0f}", number.get<double>()) : to_text(number);
}

std::weak_ordering compare_numbers(const Json& left, const Json& right) {
  if (!left.is_binary() && !right.is_binary()) {
    const long double a = widened(left);
    const long double b = widened(right);
    if (a == b) return std::weak_ordering::equivalent;
    return a < b ? std::weak_ordering::less : std::weak_ordering::greater;
  }
  // One is beyond 64 bits, so the other's fraction cannot matter.
  const std::string a = whole_digits(left);
  const std::string b = whole_digits(right);
  const bool is_negative = a.starts_with('-');
  if (is_negative != b.starts_with('-'))
    return is_negative ? std::weak_ordering::less : std::weak_ordering::greater;
  const auto by_size = a.size() == b.size() ? a <=> b : a.size() <=> b.size();
  return is_negative ? 0 <=> by_size : by_size;
}

template <class Range, class Compare>
std::weak_ordering compare_in_turn(const Range& left, const Range& right, Compare compare) {
  if (left.size() != right.size()) return left.size() <=> right.size();
  return std::lexicographical_compare_three_way(left.begin(), left.end(), right.begin(), right.end(),
                                                compare);
}

/// A number's size as digits times a power of ten. The digits end in no zero, so zero has none.
struct DecimalDigits {
  std::string digits;
  long exponent = 0;
};

DecimalDigits decimal_digits(const Json& number) {
  const std::string text = to_text(number);
  const std::size_t mark = std::min(text.find('e'), text.size());
  DecimalDigits decimal{.exponent = mark < text.size() ? std::stol(text.substr(mark + 1)) : 0};
  bool in_fraction = false;
  for (const char c : std::string_view(text).substr(0, mark)) {
    in_fraction = in_fraction || c == '.';
    if (c == '.' || c == '-') continue;
    decimal.digits += c;
    if (in_fraction) --decimal.exponent;
  }
  for (; decimal.digits.ends_with('0'); ++decimal.exponent) decimal.digits.pop_back();
  return decimal;
}

}  // namespace

bool is_whole_number(const Json& value) {
  if (!value.is_number_float()) return is_numeric(value);
  return std::trunc(value.get<double>()) == value.get<double>();
}

std::weak_ordering compare_values(const Json& left, const Json& right) {
  if (is_numeric(left) && is_numeric(right)) return compare_numbers(left, right);
  const auto rank = [](const Json& value) {
    return is_numeric(value) ? Json::value_t::number_float : value.type();
  };
  if (left.type() != right.type()) return static_cast<int>(rank(left)) <=> static_cast<int>(rank(right));
  if (left.is_boolean()) return left.get<bool>() <=> right.get<bool>();
  if (left.is_string()) return left.get_ref<const std::string&>() <=> right.get_ref<const std::string&>();
  if (left.is_array())
    return compare_in_turn(left.get_ref<const Json::array_t&>(), right.get_ref<const Json::array_t&>(),
                           compare_values);
  if (!left.is_object()) return std::weak_ordering::equivalent;
  return compare_in_turn(left.get_ref<const Json::object_t&>(), right.get_ref<const Json::object_t&>(),
                         [](const auto& a, const auto& b) -> std::weak_ordering {
                           return a.first == b.first ? compare_values(a.second, b.second)
                                                     : a.first <=> b.first;
                         });
}

bool is_multiple_of(const Json& number, const Json& divisor) {
  DecimalDigits dividend = decimal_digits(number);
  const DecimalDigits unit = decimal_digits(divisor);
  if (dividend.digits.empty()) return true;
  if (dividend.exponent < unit.exponent) return false;
  dividend.digits.append(static_cast<std::size_t>(dividend.exponent - unit.exponent), '0');
  const std::uint64_t modulus = std::stoull(unit.digits);
  __uint128_t rest = 0;
  for (const char digit : dividend.digits) rest = (rest * 10 + static_cast<unsigned>(digit - '0')) % modulus;
  return rest == 0;
}

Extent extent_of(const Json& value) {
  Extent extent{.bytes = sizeof(Json)};
  if (value.is_string()) extent.bytes += value.get_ref<const std::string&>().size();
  if (value.is_binary()) extent.bytes += value.get_binary().size();
  if (!value.is_structured()) return extent;
  extent.bytes += sizeof(Json::object_t);
  for (auto child = value.begin(); child != value.end(); ++child) {
    const Extent inner = extent_of(*child);
    extent.bytes += inner.bytes + (value.is_object() ? sizeof(std::string) + child.key().size() : 0);
    extent.depth = std::max(extent.depth, inner.depth);
  }
  ++extent.depth;
  return extent;
}

std::string_view kind_in_words(const Json& value) {
  if (is_numeric(value)) return is_whole_number(value) ? "an integer" : "a number with a fraction";
  if (value.is_string()) return "a string";
  if (value.is_boolean()) return "a boolean";
  if (value.is_array()) return "an array";
  return value.is_object() ? "an object" : "null";
}

std::string shortened(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  while (max_bytes > 0 && (static_cast<unsigned char>(text[max_bytes]) & 0xC0U) == 0x80U) --max_bytes;
  return fmt::format("{}...", text.substr(0, max_bytes));
}

std::string in_brief(const Json& value) {
  constexpr std::size_t kMaxQuotedBytes = 200;
  return shortened(to_text(value), kMaxQuotedBytes);
}

std::string listed_in_brief(const std::vector<Json>& values) {
  constexpr std::size_t kMaxListed = 40;
  std::string list;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (i == kMaxListed) return fmt::format("{} and {} more", list, values.size() - i);
    list += (i == 0 ? "" : ", ") + in_brief(values[i]);
  }
  return list;
}

Result<std::vector<std::string>> pointer_steps(std::string_view pointer) {
  if (!pointer.empty() && !pointer.starts_with('/'))
    return fail(Code::invalid_argument, R"(a JSON Pointer starts with "/", as in "/name" or "/items/0")");
  std::vector<std::string> steps;
  for (std::size_t at = 0; at < pointer.size(); ++at) {
    if (pointer[at] == '/') {
      steps.emplace_back();
    } else if (pointer[at] != '~') {
      steps.back() += pointer[at];
    } else if (const auto code = pointer.substr(++at, 1); code == "0" || code == "1") {
      steps.back() += code == "0" ? '~' : '/';
    } else {
      return fail(Code::invalid_argument, R"(in a JSON Pointer, "~" is written "~0" and "/" in a key "~1")");
    }
  }
  return steps;
}

void append_pointer_step(std::string& pointer, std::string_view step) {
  pointer += '/';
  for (const char c : step) {
    if (c == '~' || c == '/') {
      pointer += c == '~' ? "~0" : "~1";
    } else {
      pointer += c;
    }
  }
}

const Json* child_at(const Json& parent, const std::string& step) {
  if (!parent.is_array()) {
    const auto found = parent.find(step);
    return found == parent.end() ? nullptr : &*found;
  }
  std::size_t index = parent.size();
  std::from_chars(step.data(), step.data() + step.size(), index);
  return index < parent.size() && step == std::to_string(index) ? &parent[index] : nullptr;
}

}  // namespace respool
