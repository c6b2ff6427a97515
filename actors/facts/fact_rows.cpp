#include "actors/facts/fact_rows.h"

#include <algorithm>

#include <fmt/format.h>

#include "events/limits.h"
#include "memory/facts/addition.h"
#include "persistence/item_tags.h"
#include "persistence/job_tables.h"

namespace respool {
namespace {

Labels owners_prefix(ScopeKind kind) { return {kFactsLabel, std::string(name_of(kind))}; }

/// There is one, unless an import has brought a forgotten id back under another owner.
std::vector<ItemRows> namespaces_that_had(const ItemView& view, const std::string& id) {
  std::vector<ItemRows> found;
  if (id.size() > kMaxIdBytes || id.find('\0') != std::string::npos) return found;
  for_each_tagged_namespace(view, id_tag(id), [&](const ItemRows& rows) {
    found.push_back(rows);
    return true;
  });
  return found;
}

StorageError no_such_fact(const std::string& id) {
  return {Code::not_found,
          fmt::format("there is no memory with the id {}", to_text(id.substr(0, kMaxIdBytes)))};
}

std::vector<Json> input_of(const ItemView& view, const Origin& origin) {
  if (!origin.job) return {};
  const std::string messages = messages_given_to(view, origin.job);
  std::vector<Json> input =
      messages.empty() ? std::vector<Json>() : from_text(messages).get<std::vector<Json>>();
  std::erase_if(input, [&](const Json& message) {
    return std::ranges::find(origin.messages, text_member(message, "id")) == origin.messages.end();
  });
  return input;
}

/// Visits the facts that have this id, until `visit` returns false.
void for_each_fact_of(const ItemView& view, const ScopeId& id, const RowVisitor& visit) {
  bool goes_on = true;
  const auto visit_and_note = [&](const ItemRow& row) { return goes_on = visit(row); };
  if (const auto own = ItemRows::of(view.txn, view.space, id.ns()))
    own->for_each_item({view.now}, visit_and_note);
  for_each_tagged_namespace(view, id.tag(), [&](const ItemRows& rows) {
    if (goes_on) for_each_tagged_item(view, id.tag(), rows, {}, visit_and_note);
    return goes_on;
  });
}

/// Also those whose facts are all forgotten.
std::set<std::string> ids_of_kind(const ItemView& view, ScopeKind kind) {
  const std::vector<std::string> tagged = tags_after(view, ScopeId{kind, ""}.tag());
  std::set<std::string> ids(tagged.begin(), tagged.end());
  ItemRows::for_each_under(view.txn, view.space, owners_prefix(kind), [&](const ItemRows& rows) {
    if (std::string id = rows.labels().back(); scope_id_of(id)) ids.insert(std::move(id));
    return true;
  });
  return ids;
}

}  // namespace

void for_each_namespace_of(const ItemView& view, const std::vector<ScopeId>& ids,
                           const NamespaceVisitor& visit) {
  std::set<std::string> visited;
  bool goes_on = true;
  const NamespaceVisitor visit_once = [&](const ItemRows& rows) {
    return goes_on = goes_on && (!visited.insert(rows.id()).second || visit(rows));
  };
  for (const ScopeId& id : ids) {
    if (id.id.empty()) {
      // Any id of an earlier kind may be the owner.
      for (const ScopeKind kind : kScopeKinds) {
        if (kind <= id.kind) ItemRows::for_each_under(view.txn, view.space, owners_prefix(kind), visit_once);
      }
      continue;
    }
    if (const auto own = ItemRows::of(view.txn, view.space, id.ns())) visit_once(*own);
    if (id.kind != ScopeKind::user) for_each_tagged_namespace(view, id.tag(), visit_once);
  }
}

bool passes(const FactFilter& filter, const ItemRow& row) {
  return filter.matches({row.key, row.value, row.created_at, row.updated_at});
}

Result<FactFilter> filter_of(const Json& filter, std::optional<Time> as_of, bool show_expired) {
  return FactFilter::parse(filter, show_expired ? "" : day_of(as_of.value_or(system_time())));
}

std::optional<Item> find_fact(const ItemView& view, const std::string& id, std::optional<Time> as_of) {
  for (const ItemRows& rows : namespaces_that_had(view, id)) {
    if (const auto row = rows.find(id, {view.now, as_of})) return rows.item(*row);
  }
  return std::nullopt;
}

Item read_facts(const ItemView& view, const GetFact& query) {
  auto fact = find_fact(view, query.id, query.as_of);
  if (!fact) throw no_such_fact(query.id);
  return std::move(*fact);
}

std::vector<FactChange> read_facts(const ItemView& view, const FactHistory& query) {
  std::vector<FactChange> changes;
  for (const ItemRows& rows : namespaces_that_had(view, query.id)) {
    for (Item& item : read_items(view, ItemHistory{.at = {rows.labels(), query.id}, .limit = INT32_MAX})) {
      std::vector<Json> input = input_of(view, item.origin);
      changes.push_back({std::move(item), std::move(input)});
    }
  }
  if (changes.empty()) throw no_such_fact(query.id);
  std::ranges::sort(changes, {}, [](const FactChange& change) {
    return std::tie(change.item.updated_at, change.item.version);
  });
  return changes;
}

CountedPage<Item> read_facts(const ItemView& view, const ListFacts& query, const FactFilter& filter) {
  struct Listed {
    Time updated_at;
    std::uint64_t version;
    std::size_t ns;
    auto operator<=>(const Listed&) const = default;
  };
  std::vector<ItemRows> namespaces;
  std::vector<Listed> all;
  for_each_namespace_of(view, filter.reach(), [&](const ItemRows& rows) {
    rows.for_each_item({view.now, query.as_of}, [&](const ItemRow& row) {
      if (passes(filter, row)) all.push_back({row.updated_at, row.version, namespaces.size()});
      return true;
    });
    namespaces.push_back(rows);
    return true;
  });
  const std::size_t end = std::min(all.size(), query.offset + query.limit);
  std::ranges::partial_sort(all, all.begin() + static_cast<std::ptrdiff_t>(end), std::greater<>());
  CountedPage<Item> page{all.size()};
  for (std::size_t i = query.offset; i < end; ++i) {
    const ItemRows& rows = namespaces[all[i].ns];
    page.entries.push_back(rows.item(*rows.revision(all[i].version)));
  }
  return page;
}

ScopePage read_facts(const ItemView& view, const ListScopes& query) {
  ScopePage page;
  for (const ScopeKind kind : kScopeKinds) {
    std::size_t& total = page.totals[kind];
    for (const std::string& id : ids_of_kind(view, kind)) {
      const bool is_on_page = page.count >= query.offset && page.entries.size() < query.limit;
      ScopeSummary summary{{kind, id}};
      for_each_fact_of(view, summary.id, [&](const ItemRow& row) {
        ++summary.facts;
        summary.created_at = std::min(summary.created_at, row.created_at);
        summary.updated_at = std::max(summary.updated_at, row.updated_at);
        return is_on_page;
      });
      if (summary.facts == 0) continue;
      ++page.count;
      ++total;
      if (is_on_page) page.entries.push_back(std::move(summary));
    }
  }
  return page;
}

std::multimap<std::string, Fact> facts_with_hashes(const ItemView& view, const ItemRows& rows,
                                                   const FactFilter& filter,
                                                   const std::set<std::string, std::less<>>& hashes) {
  std::multimap<std::string, Fact> facts;
  rows.for_each_item({view.now}, [&](const ItemRow& row) {
    const std::string_view hash = stored_hash(row.value);
    if (hashes.contains(hash) && passes(filter, row)) facts.emplace(hash, fact_of(rows.item(row)));
    return true;
  });
  return facts;
}

Json project_guidance(const ItemView& view) {
  const auto item = read_items(view, GetItem{project_item()});
  return item ? from_text(item->value) : Json::object();
}

}  // namespace respool
