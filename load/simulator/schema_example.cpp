#include "load/simulator/schema_example.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "load/text.h"

namespace respool::load {
namespace {

constexpr int kOptionalDepth = 8;  // deeper, only what is required is filled in, so recursive schemas end
constexpr int kMaxDepth = 32;
constexpr int kMaxValues = 2000;
constexpr std::size_t kMadeUpBytes = 48;
constexpr double kMaxLength = 4096;
constexpr double kMaxMagnitude = 1e15;  // whole numbers up to here are exact in a double

double number_or(const Json& schema, std::string_view key, double otherwise) {
  const Json& value = member(schema, key);
  return value.is_number() ? std::clamp(value.get<double>(), -kMaxMagnitude, kMaxMagnitude) : otherwise;
}

std::size_t length_near(std::size_t usual, const Json& schema, std::string_view min_key,
                        std::string_view max_key) {
  const double at_least = std::max(static_cast<double>(usual), number_or(schema, min_key, 0));
  return static_cast<std::size_t>(
      std::clamp(std::min(at_least, number_or(schema, max_key, kMaxLength)), 0.0, kMaxLength));
}

Json number(const Json& schema, bool is_whole) {
  const double above = number_or(schema, "exclusiveMinimum", -kMaxMagnitude);
  const double below = number_or(schema, "exclusiveMaximum", kMaxMagnitude);
  const double minimum = number_or(schema, "minimum", -kMaxMagnitude);
  const double maximum = number_or(schema, "maximum", kMaxMagnitude);
  const double lowest = std::max(std::floor(above) + 1, std::ceil(minimum));
  const double highest = std::min(std::ceil(below) - 1, std::floor(maximum));
  if (!is_whole && lowest > highest) return (std::max(above, minimum) + std::min(below, maximum)) / 2;
  return static_cast<std::int64_t>(std::min(std::max(1.0, lowest), highest));
}

Json string(const Json& schema, std::uint64_t seed) {
  static const std::map<std::string_view, std::string_view> kByFormat = {
      {"date", "2030-01-02"},
      {"date-time", "2030-01-02T03:04:05Z"},
      {"time", "03:04:05Z"},
      {"duration", "P1D"},
      {"email", "simulated@example.com"},
      {"hostname", "example.com"},
      {"ipv4", "192.0.2.1"},
      {"ipv6", "2001:db8::1"},
      {"uri", "https://example.com/simulated"},
      {"uri-reference", "simulated"},
      {"uuid", "00000000-0000-4000-8000-000000000000"}};
  const auto formatted = kByFormat.find(text_member(schema, "format"));
  if (formatted != kByFormat.end()) return formatted->second;
  std::string text = "simulated: " + generate_text(seed, kMadeUpBytes);
  text.resize(length_near(text.size(), schema, "minLength", "maxLength"), 'x');
  return text;
}

bool has_pattern(const Json& schema) {
  const Json& choices = member(schema, "anyOf");
  return schema.contains("pattern") || std::any_of(choices.begin(), choices.end(), has_pattern);
}

bool is_null_type(const Json& choice) { return choice == "null" || member(choice, "type") == "null"; }

class Builder {
 public:
  Builder(const Json& root, std::uint64_t seed) : root_(root), seed_(seed) {}

  Json build(const Json& schema, int depth) {
    if (++values_ > kMaxValues || depth > kMaxDepth) return nullptr;
    if (schema.contains("const")) return schema["const"];
    if (is_list(member(schema, "enum"))) return schema["enum"].front();
    if (schema.contains("$ref")) return build(resolve(text_member(schema, "$ref")), depth + 1);
    for (const char* key : {"anyOf", "oneOf", "allOf"}) {
      if (is_list(member(schema, key))) return build(choose(schema[key], depth), depth + 1);
    }

    const Json& type = choose(member(schema, "type"), depth);
    if (type == "object" || (type.is_null() && schema.contains("properties"))) return object(schema, depth);
    if (type == "array") return array(schema, depth);
    if (type == "integer" || type == "number") return number(schema, type == "integer");
    if (type == "boolean") return true;
    if (type == "null") return nullptr;
    if (has_pattern(schema) && is_list(member(schema, "examples"))) return schema["examples"].front();
    return string(schema, seed_ + static_cast<std::uint64_t>(values_));
  }

 private:
  static bool is_list(const Json& value) { return value.is_array() && !value.empty(); }

  /// Null says least, so it is the last choice until recursion has to end.
  static const Json& choose(const Json& choices, int depth) {
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): it is part of the schema, which lives on
    if (!is_list(choices)) return choices;
    const bool wants_null = depth > kOptionalDepth;
    const auto choice = std::find_if(choices.begin(), choices.end(),
                                     [&](const Json& each) { return is_null_type(each) == wants_null; });
    return choice == choices.end() ? choices.front() : *choice;
  }

  const Json& resolve(std::string_view reference) const {
    static const Json kAnything;
    if (!reference.starts_with('#')) return kAnything;
    try {
      return root_.at(Json::json_pointer(std::string(reference.substr(1))));
    } catch (const Json::exception&) {
      return kAnything;
    }
  }

  Json object(const Json& schema, int depth) {
    const Json& required = member(schema, "required");
    Json value = Json::object();
    for (const auto& [name, property] : member(schema, "properties").items()) {
      const bool is_required = std::find(required.begin(), required.end(), name) != required.end();
      if (is_required || (depth <= kOptionalDepth && !has_pattern(property)))
        value[name] = build(property, depth + 1);
    }
    return value;
  }

  Json array(const Json& schema, int depth) {
    // The only JSON Patch that is valid for a document which it cannot see.
    const Json& fields = member(member(schema, "items"), "properties");
    if (fields.contains("op") && fields.contains("path")) return Json::array();
    const std::size_t size = length_near(depth <= kOptionalDepth ? 1 : 0, schema, "minItems", "maxItems");
    Json value = Json::array();
    for (const Json& item : member(schema, "prefixItems")) value.push_back(build(item, depth + 1));
    while (value.size() < size && values_ < kMaxValues)
      value.push_back(build(member(schema, "items"), depth + 1));
    return value;
  }

  const Json& root_;
  const std::uint64_t seed_;
  int values_ = 0;
};

}  // namespace

Json example_of(const Json& schema, std::uint64_t seed) { return Builder(schema, seed).build(schema, 0); }

}  // namespace respool::load
