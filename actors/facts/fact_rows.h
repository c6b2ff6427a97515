#pragma once

#include <set>

#include "actors/facts/facts.h"
#include "actors/store/selection.h"
#include "memory/facts/fact_filter.h"

// The reads of facts that need no ranking. None looks at a namespace that cannot hold what it wants. Each
// throws StorageError or DecodeError.
namespace respool {

/// Visits, once each, the namespaces that may hold a fact with one of these ids.
void for_each_namespace_of(const ItemView& view, const std::vector<ScopeId>& ids,
                           const NamespaceVisitor& visit);

bool passes(const FactFilter& filter, const ItemRow& row);
/// Also hides what has expired by `as_of` or now, unless told to show that.
Result<FactFilter> filter_of(const Json& filter, std::optional<Time> as_of, bool show_expired);

/// The fact with this id. None if it is forgotten, or never was.
std::optional<Item> find_fact(const ItemView& view, const std::string& id, std::optional<Time> as_of = {});
Item read_facts(const ItemView& view, const GetFact& query);
std::vector<FactChange> read_facts(const ItemView& view, const FactHistory& query);
CountedPage<Item> read_facts(const ItemView& view, const ListFacts& query, const FactFilter& filter);
ScopePage read_facts(const ItemView& view, const ListScopes& query);

/// The facts that pass and have one of these hashes of a text, by that hash.
std::multimap<std::string, Fact> facts_with_hashes(const ItemView& view, const ItemRows& rows,
                                                   const FactFilter& filter,
                                                   const std::set<std::string, std::less<>>& hashes);

/// An empty object if the project has none.
Json project_guidance(const ItemView& view);

}  // namespace respool
