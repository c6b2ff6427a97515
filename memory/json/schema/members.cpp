#include "memory/json/schema/members.h"

#include <algorithm>
#include <functional>

#include "events/limits.h"
#include "memory/json/schema/alternatives.h"
#include "memory/json/schema/checker.h"
#include "memory/json/values.h"

namespace respool {
namespace {

/// Goes through the objects of a document, each with all the rules that apply to it.
class ObjectWalk {
 public:
  /// Which to follow of several alternatives that fit. If none fits, the closest is followed.
  enum class Follow { every, closest };
  using OnObject =
      std::function<void(const Json& object, const SchemaRule::Links& rules, const std::string& pointer)>;

  ObjectWalk(SchemaChecker& checker, Follow follow, OnObject on_object)
      : checker_(checker), follow_(follow), on_object_(std::move(on_object)) {}

  void walk(const SchemaRule::Links& given, const Json& value) {
    SchemaRule::Links rules;
    for (const SchemaRule* rule : given) gather(rule, value, rules);
    if (rules.empty() || !checker_.spend(rules.size() * value.size())) return;
    if (value.is_object()) on_object_(value, rules, pointer_);
    const std::size_t size = pointer_.size();
    std::size_t index = 0;
    for (auto child = value.begin(); child != value.end(); ++child, ++index) {
      if (!child->is_structured()) continue;
      SchemaRule::Links inner;
      for (const SchemaRule* rule : rules) {
        if (value.is_object()) add_member_rules(checker_, *rule, child.key(), inner);
        if (value.is_array()) inner.push_back(rule->item_rule(index));
      }
      append_pointer_step(pointer_, value.is_object() ? child.key() : std::to_string(index));
      walk(inner, *child);
      pointer_.resize(size);
    }
  }

  static void add_member_rules(SchemaChecker& checker, const SchemaRule& rule, const std::string& key,
                               SchemaRule::Links& rules) {
    const std::size_t before = rules.size();
    if (const auto property = rule.properties.find(key); property != rule.properties.end())
      rules.push_back(property->second);
    for (const auto& [pattern, patterned] : rule.pattern_properties) {
      if (checker.matches(pattern, key)) rules.push_back(patterned);
    }
    if (rules.size() == before && rule.additional_properties) rules.push_back(rule.additional_properties);
  }

 private:
  void gather(const SchemaRule* rule, const Json& value, SchemaRule::Links& rules) {
    if (!rule || !checker_.spend(rules.size()) || std::ranges::find(rules, rule) != rules.end()) return;
    rules.push_back(rule);
    gather(rule->reference, value, rules);
    for (const SchemaRule* part : rule->all_of) gather(part, value, rules);
    for (const auto* alternatives : {&rule->any_of, &rule->one_of}) {
      for (const SchemaRule* alternative : followed(*alternatives, value)) gather(alternative, value, rules);
    }
    if (rule->condition)
      gather(checker_.fits(*rule->condition, value) ? rule->then : rule->otherwise, value, rules);
    for (const auto& [key, dependent] : rule->dependent_rules) {
      if (value.contains(key)) gather(dependent, value, rules);
    }
  }

  SchemaRule::Links followed(const SchemaRule::Links& alternatives, const Json& value) {
    SchemaRule::Links candidates = of_fitting_kind(alternatives, value);
    if (candidates.size() < 2) return candidates;
    SchemaRule::Links fitting = candidates;
    std::erase_if(fitting, [&](const SchemaRule* rule) { return !checker_.fits(*rule, value); });
    if (follow_ == Follow::every && !fitting.empty()) return fitting;
    return {&closest_alternative(fitting.empty() ? candidates : fitting, value)};
  }

  SchemaChecker& checker_;
  Follow follow_;
  OnObject on_object_;
  std::string pointer_;
};

const Json* default_of(const SchemaRule& rule) {
  const auto& value = rule.default_value ? rule.default_value : referent_of(rule).default_value;
  return value ? &*value : nullptr;
}

}  // namespace

std::vector<std::string> undeclared_members(const SchemaRule& root, const Json& document) {
  SchemaChecker checker;
  std::vector<std::string> pointers;
  const auto on_object = [&](const Json& object, const SchemaRule::Links& rules, const std::string& pointer) {
    const auto declares = [](const SchemaRule* rule) { return !rule->properties.empty(); };
    const auto covers_rest = [](const SchemaRule* rule) { return rule->unevaluated_properties != nullptr; };
    if (std::ranges::none_of(rules, declares) || std::ranges::any_of(rules, covers_rest)) return;
    for (const auto& item : object.items()) {
      SchemaRule::Links covering;
      for (const SchemaRule* rule : rules) ObjectWalk::add_member_rules(checker, *rule, item.key(), covering);
      if (covering.empty() && checker.spend(pointer.size()))
        append_pointer_step(pointers.emplace_back(pointer), item.key());
    }
  };
  if (document.is_structured())
    ObjectWalk(checker, ObjectWalk::Follow::every, on_object).walk({&root}, document);
  return pointers;
}

void fill_defaults(const SchemaRule& root, Json& document) {
  struct Filling {
    const Json* object;
    const std::string* key;
    const Json* value;
  };
  std::vector<Filling> fillings;  // made afterwards, since nothing may change under the checker
  std::size_t bytes = 0;
  SchemaChecker checker;
  const auto on_object = [&](const Json& object, const SchemaRule::Links& rules, const std::string&) {
    for (const SchemaRule* rule : rules) {
      if (!checker.spend(rule->properties.size())) return;
      for (const auto& [key, property] : rule->properties) {
        const Json* value = default_of(*property);
        if (!value || bytes > kMaxBodyBytes || object.contains(key) || !checker.fits(*property, *value))
          continue;
        bytes += key.size() + extent_of(*value).bytes;
        fillings.push_back({&object, &key, value});
      }
    }
  };
  if (document.is_structured())
    ObjectWalk(checker, ObjectWalk::Follow::closest, on_object).walk({&root}, document);
  for (const auto& [object, key, value] : fillings)
    const_cast<Json*>(object)->emplace(*key, *value);  // a part of `document`
}

}  // namespace respool
