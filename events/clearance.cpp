#include "events/clearance.h"

#include <algorithm>

#include <fmt/format.h>

namespace respool {
namespace {

bool has_operator(const Json& condition) {
  return condition.is_object() &&
         std::ranges::any_of(condition.get_ref<const Json::object_t&>(),
                             [](const auto& item) { return item.first.starts_with('$'); });
}

Error unknown_operator(const std::string& name) {
  return {Code::not_supported,
          fmt::format(R"(an auth handler's filter may use "$eq" and "$contains", but not "{}")", name)};
}

}  // namespace

Result<> MetadataFilter::narrow(const Json& filter) {
  if (filter.empty() || std::ranges::count(sources_, filter) > 0) return {};
  if (!filter.is_object()) return fail(Code::not_supported, "an auth handler's filter must be an object");
  sources_.push_back(filter);
  for (const auto& [key, condition] : filter.get_ref<const Json::object_t&>()) {
    if (key.starts_with('$')) return fail(unknown_operator(key));
    if (!has_operator(condition)) {
      conditions_.push_back({key, condition});
      continue;
    }
    for (const auto& [name, operand] : condition.get_ref<const Json::object_t&>()) {
      const bool is_part = name == "$contains";
      if (!is_part && name != "$eq") return fail(unknown_operator(name));
      conditions_.push_back(
          {key, is_part && !operand.is_array() ? Json::array({operand}) : operand, is_part});
    }
  }
  return {};
}

bool MetadataFilter::admits(const Json& metadata) const {
  return std::ranges::all_of(conditions_, [&](const Condition& condition) {
    const auto field = metadata.find(condition.key);
    if (field == metadata.end()) return false;
    if (!condition.is_part) return *field == condition.wanted;
    const auto is_held = [&](const Json& element) { return std::ranges::count(*field, element) > 0; };
    return field->is_array() && std::ranges::all_of(condition.wanted, is_held);
  });
}

Json MetadataFilter::known_members() const {
  Json members = Json::object();
  for (const Condition& condition : conditions_) {
    if (!condition.is_part) members[condition.key] = condition.wanted;
  }
  return members;
}

bool clears_thread(const ClearancePtr& clearance, std::string_view metadata) {
  return !clearance || clearance->threads.admits_all() || clearance->threads.admits(from_text(metadata));
}

}  // namespace respool
