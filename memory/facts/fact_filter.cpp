#include "memory/facts/fact_filter.h"

#include <algorithm>

#include <fmt/format.h>

namespace respool {
namespace {

/// None if the filter does not bound it.
using Reach = std::optional<std::vector<ScopeId>>;

Reach reach_of_id(ScopeKind kind, const Json& condition) {
  if (member(condition, "$exists") == true) return std::vector{ScopeId{kind, ""}};
  const Json& named =
      !condition.is_object() ? condition : member(condition, condition.contains("$eq") ? "$eq" : "$in");
  if (named.is_null() || named.is_object()) return std::nullopt;
  std::vector<ScopeId> ids;
  for (const Json& id : named) {
    if (!id.is_string()) return std::nullopt;
    if (scope_id_of(id)) ids.push_back({kind, id});
  }
  return ids;
}

/// Of two bounds that both hold, the one that leaves fewer namespaces to read.
Reach narrower(Reach a, Reach b) {
  const auto cost = [](const std::vector<ScopeId>& ids) {
    return std::tuple(std::ranges::any_of(ids, &std::string::empty, &ScopeId::id),
                      std::ranges::any_of(ids, [](const ScopeId& id) { return id.kind != ScopeKind::user; }),
                      std::ranges::any_of(ids, [](const ScopeId& id) { return id.kind != ScopeKind::run; }),
                      ids.size());
  };
  return a && (!b || cost(*a) <= cost(*b)) ? std::move(a) : std::move(b);
}

Reach reach_of(const Json& filter);

Reach reach_of_any(const Json& alternatives) {
  std::vector<ScopeId> all;
  for (const Json& alternative : alternatives) {
    const Reach own = reach_of(alternative);
    if (!own) return std::nullopt;
    all.insert(all.end(), own->begin(), own->end());
  }
  return all;
}

Reach reach_of(const Json& filter) {
  Reach reach;
  for (const ScopeKind kind : kScopeKinds)
    reach = narrower(std::move(reach), reach_of_id(kind, member(filter, id_field(kind))));
  for (const Json& part : member(filter, "$and")) reach = narrower(std::move(reach), reach_of(part));
  return filter.contains("$or") ? narrower(std::move(reach), reach_of_any(filter["$or"])) : reach;
}

bool holds_text(std::string_view value, std::string_view needle) {
  return value.find(needle) != std::string_view::npos;
}

}  // namespace

Result<FactFilter> FactFilter::parse(const Json& filter, std::string hides_before) {
  RESPOOL_TRY(parsed, Filter::parse(filter));
  Reach reach = reach_of(filter);
  if (!reach) {
    return fail(
        Code::invalid_argument,
        R"(the filters must say whose memories are meant, with a user_id, agent_id, app_id or run_id in every branch; "*" means anyone's)");
  }
  FactFilter result;
  result.filter_ = std::move(parsed);
  result.reach_ = std::move(*reach);
  result.hides_before_ = std::move(hides_before);
  for (const ScopeKind kind : kScopeKinds) {
    const Json& id = member(filter, id_field(kind));
    if (id.is_string()) result.needles_.push_back(fmt::format(R"("{}":{})", id_field(kind), to_text(id)));
  }
  result.is_ids_alone_ = result.needles_.size() == filter.size();
  return result;
}

bool FactFilter::matches(const StoredFact& fact) const {
  // Values are stored as `to_text` writes them, so most are judged by their bytes. Only metadata could hold
  // a member that looks like an id.
  if (!std::ranges::all_of(needles_,
                           [&](const std::string& needle) { return holds_text(fact.value, needle); }))
    return false;
  if (is_ids_alone_ && !holds_text(fact.value, R"("metadata":)") &&
      !holds_text(fact.value, R"("expiration_date":)"))
    return true;
  const LazyJson value = LazyJson::owned(from_text(fact.value));
  const std::string_view last_day = text_member(value.json(), "expiration_date");
  if (!last_day.empty() && last_day < hides_before_) return false;
  return filter_.matches(Lookup([&](std::string_view name) {
    if (name == "id") return LazyJson::owned(fact.id);
    LazyJson stored = value.child(name);
    if (stored || (name != "created_at" && name != "updated_at")) return stored;
    return LazyJson::owned(iso_time(name == "created_at" ? fact.created_at : fact.updated_at));
  }));
}

}  // namespace respool
