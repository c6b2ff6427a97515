#include "memory/json/schema/alternatives.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "memory/json/values.h"

namespace respool {
namespace {

/// The fixed values that an alternative allows for a member, or null.
const std::vector<Json>* tag_choices(const SchemaRule& alternative, const std::string& key) {
  const auto& properties = referent_of(alternative).properties;
  const auto property = properties.find(key);
  if (property == properties.end()) return nullptr;
  const auto& choices = referent_of(*property->second).choices;
  return choices ? &*choices : nullptr;
}

/// Tags that agree less those that do not, then keys that it declares less those that it misses.
std::pair<int, int> agreement(const SchemaRule& alternative, const Json& value) {
  const SchemaRule& rule = referent_of(alternative);
  int tags = 0;
  int keys = 0;
  for (const auto& [key, property] : rule.properties) {
    if (!value.contains(key)) continue;
    ++keys;
    const auto& choices = referent_of(*property).choices;
    if (choices && choices->size() == 1) tags += is_among(*choices, value[key]) ? 1 : -1;
  }
  for (const std::string& key : rule.required) keys -= value.contains(key) ? 0 : 1;
  return {tags, keys};
}

}  // namespace

SchemaRule::Kind kind_of(const Json& value) {
  if (value.is_string()) return SchemaRule::kString;
  if (value.is_object()) return SchemaRule::kObject;
  if (value.is_array()) return SchemaRule::kArray;
  if (is_numeric(value)) return is_whole_number(value) ? SchemaRule::kInteger : SchemaRule::kFraction;
  return value.is_boolean() ? SchemaRule::kBoolean : SchemaRule::kNull;
}

std::string kinds_in_words(unsigned kinds) {
  using enum SchemaRule::Kind;
  static constexpr auto kWords =
      std::to_array<std::pair<unsigned, std::string_view>>({{kObject, "an object"},
                                                            {kArray, "an array"},
                                                            {kString, "a string"},
                                                            {kFraction, "a number"},
                                                            {kInteger, "an integer"},
                                                            {kBoolean, "a boolean"},
                                                            {kNull, "null"}});
  if ((kinds & kFraction) != 0) kinds &= ~unsigned{kInteger};
  std::string words;
  for (const auto& [kind, word] : kWords) {
    if ((kinds & kind) != 0) words.append(words.empty() ? "" : " or ").append(word);
  }
  return words;
}

bool is_among(const std::vector<Json>& choices, const Json& value) {
  return std::ranges::binary_search(choices, value,
                                    [](const Json& a, const Json& b) { return compare_values(a, b) < 0; });
}

const SchemaRule& referent_of(const SchemaRule& rule) {
  const SchemaRule* next = rule.all_of.size() == 1 ? rule.all_of.front() : rule.reference;
  const bool is_bare = rule.kinds == SchemaRule::kAnything && !rule.choices && rule.properties.empty();
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): it is part of the schema, which lives on
  return next && is_bare ? referent_of(*next) : rule;
}

SchemaRule::Links of_fitting_kind(const SchemaRule::Links& alternatives, const Json& value) {
  SchemaRule::Links fitting = alternatives;
  std::erase_if(fitting,
                [&](const SchemaRule* rule) { return (referent_of(*rule).kinds & kind_of(value)) == 0; });
  return fitting;
}

std::optional<UnknownTag> unknown_tag(const SchemaRule::Links& alternatives, const Json& object) {
  if (alternatives.size() < 2) return std::nullopt;
  for (const auto& property : referent_of(*alternatives.front()).properties) {
    UnknownTag tag{property.first};
    std::unordered_set<const std::vector<Json>*> listed;  // alternatives may share a definition
    const auto rules_out = [&](const SchemaRule* alternative) {
      const auto* choices = tag_choices(*alternative, tag.key);
      if (!choices || is_among(*choices, object[tag.key])) return false;
      if (listed.insert(choices).second)
        tag.choices.insert(tag.choices.end(), choices->begin(), choices->end());
      return true;
    };
    if (object.contains(tag.key) && std::ranges::all_of(alternatives, rules_out)) return tag;
  }
  return std::nullopt;
}

const SchemaRule& closest_alternative(const SchemaRule::Links& alternatives, const Json& value) {
  return **std::ranges::max_element(alternatives, {},
                                    [&](const SchemaRule* rule) { return agreement(*rule, value); });
}

}  // namespace respool
