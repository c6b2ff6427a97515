#include "memory/jobs/give_way.h"

#include <algorithm>
#include <map>
#include <set>

#include "events/content.h"

namespace respool {
namespace {

using Pointers = std::vector<std::string>;

std::set<std::string> names_in_either(const Json& one, const Json& other) {
  std::set<std::string> names;
  for (const Json* object : {&one, &other}) {
    for (const auto& item : object->items()) names.insert(item.key());
  }
  return names;
}

void set_or_erase(Json& object, const std::string& name, Json value) {
  object.erase(name);
  if (!value.is_discarded()) object[name] = std::move(value);
}

DocumentEdits edits_of_member(const DocumentEdits& edits, const std::string& name) {
  DocumentEdits found;
  for (const auto& [before, after] : edits) {
    DocumentEdit edit{member_or_absent(before, name), member_or_absent(after, name)};
    if (!is_same(edit.before, edit.after)) found.push_back(std::move(edit));
  }
  return found;
}

/// How many more there are of each element; negative for fewer.
std::map<Json, int> gains_between(const Json& before, const Json& after) {
  std::map<Json, int> gains;
  for (const Json& element : array_items(before)) --gains[element];
  for (const Json& element : array_items(after)) ++gains[element];
  std::erase_if(gains, [](const auto& gain) { return gain.second == 0; });
  return gains;
}

Json give_way_in_list(const DocumentEdits& later, const Json& current, const Json& proposed) {
  std::set<Json> touched;
  for (const auto& [before, after] : later) {
    for (const auto& [element, gain] : gains_between(before, after)) touched.insert(element);
  }
  Json::array_t kept = proposed;
  for (const auto& [element, gain] : gains_between(current, proposed)) {
    if (!touched.contains(element)) continue;
    // What it adds may be its own version of this element, and the list must not get both.
    if (gain < 0) return current;
    for (int i = 0; i < gain; ++i) kept.erase(std::find(kept.rbegin(), kept.rend(), element).base() - 1);
  }
  return kept;
}

Json give_way_at(const DocumentEdits& later, const Json& current, const Json& proposed,
                 const Json::json_pointer& path, Pointers& left_out) {
  if (later.empty() || is_same(current, proposed)) return proposed;
  if (current.is_object() && proposed.is_object()) {
    Json kept = current;
    for (const std::string& name : names_in_either(current, proposed)) {
      set_or_erase(kept, name,
                   give_way_at(edits_of_member(later, name), member_or_absent(current, name),
                               member_or_absent(proposed, name), path / name, left_out));
    }
    return kept;
  }
  Json kept =
      current.is_array() && proposed.is_array() ? give_way_in_list(later, current, proposed) : current;
  if (!is_same(kept, proposed)) left_out.push_back(path.to_string());
  return kept;
}

Json with_fields_that_fit(Json current, const Json& wanted, const Schema& schema, Pointers& left_out) {
  for (const std::string& name : names_in_either(current, wanted)) {
    if (is_same(member_or_absent(current, name), member_or_absent(wanted, name))) continue;
    Json tried = current;
    set_or_erase(tried, name, member_or_absent(wanted, name));
    if (schema.check(tried).empty()) {
      current = std::move(tried);
    } else {
      left_out.push_back((Json::json_pointer() / name).to_string());
    }
  }
  return current;
}

}  // namespace

Remainder give_way(const DocumentEdits& later, const Json& current, const Json& proposed,
                   const Schema& schema) {
  Pointers left_out;
  Json kept = give_way_at(later, current, proposed, Json::json_pointer(), left_out);
  if (!left_out.empty() && !is_same(kept, current) && !schema.check(kept).empty())
    kept = with_fields_that_fit(current, kept, schema, left_out);
  std::ranges::sort(left_out);
  left_out.erase(std::ranges::unique(left_out).begin(), left_out.end());
  return {std::move(kept), std::move(left_out)};
}

}  // namespace respool
