// The part of Facts that searches: the store's own search, and then a walk along the relations.

#include <algorithm>

#include "actors/facts/fact_rows.h"
#include "actors/services.h"
#include "persistence/item_tags.h"

namespace respool {
namespace {

constexpr double kUsualFactThreshold = 0.1;  // Mem0's

void for_each_searched(const ItemView& view, const SearchFacts& search, const FactFilter& filter,
                       const NamespaceVisitor& visit) {
  if (search.ns.empty()) return for_each_namespace_of(view, filter.reach(), visit);
  if (const auto rows = ItemRows::of(view.txn, view.space, search.ns)) visit(*rows);
}

/// Adds to a page of facts those that its entities lead to, which have no score.
class RelationWalk {
 public:
  RelationWalk(const ItemView& view, const SearchFacts& search, const FactFilter& filter,
               std::vector<Item>& items)
      : view_(view), search_(search), filter_(filter), items_(items), most_(items.size() + kMaxLinkedFacts) {}

  /// The first hop starts from the entities that the query names, and each later one from the ends of all
  /// relations so far.
  void run() {
    const std::string words = entity_name(search_.query);
    for_each_searched(view_, search_, filter_, [&](const ItemRows& rows) {
      for (const std::string& name : tags_after(view_, entity_tag_prefix(rows.labels()))) {
        if (names_entity(words, name)) follow(rows, name);
      }
      return items_.size() < most_;
    });
    for (std::size_t hop = 1, next = 0; hop < search_.hops; ++hop) {
      for (const std::size_t end = items_.size(); next < end; ++next) follow_ends_of(next);
    }
  }

 private:
  void follow_ends_of(std::size_t index) {
    const auto rows = ItemRows::of(view_.txn, view_.space, items_[index].at.ns);
    const Fact fact = fact_of(items_[index]);
    for (const Relation& relation : fact.relations) {
      follow(*rows, relation.source);
      follow(*rows, relation.target);
    }
  }

  void follow(const ItemRows& rows, const std::string& name) {
    if (name.size() > kMaxIdBytes) return;
    for_each_tagged_item(
        view_, entity_tag_prefix(rows.labels()) + name, rows, search_.as_of, [&](const ItemRow& row) {
          if (items_.size() == most_) return false;
          const bool is_known =
              std::ranges::any_of(items_, [&](const Item& item) { return item.at.key == row.key; });
          if (!is_known && passes(filter_, row)) items_.push_back(rows.item(row));
          return true;
        });
  }

  const ItemView& view_;
  const SearchFacts& search_;
  const FactFilter& filter_;
  std::vector<Item>& items_;
  std::size_t most_;
};

/// When it was said, which for an old conversation or an import is not when it was stored.
Time time_said(const ItemRow& row) {
  const std::string_view given = stored_time(row.value);
  return given.empty() ? row.updated_at : parse_time(given).value_or(row.updated_at);
}

/// Of two that are as good, the one that was said later comes first.
void settle_scores(std::vector<Item>& items) {
  for (Item& item : items) item.score = std::max(item.score.value_or(0), 0.0);
  const auto rank = [](const Item& item) {
    const std::string_view given = stored_time(item.value);
    return std::pair(*item.score, given.empty() ? iso_time(item.updated_at) : std::string(given));
  };
  std::ranges::stable_sort(items, [&](const Item& a, const Item& b) {
    return a.score == b.score ? rank(a) > rank(b) : a.score > b.score;
  });
}

/// A user owns all facts that have their id. Any other id may be on the facts of several owners.
Labels sole_namespace(const SearchFacts& search, const FactFilter& filter) {
  const std::vector<ScopeId>& reach = filter.reach();
  const bool is_one_user = reach.size() == 1 && reach[0].kind == ScopeKind::user && !reach[0].id.empty();
  return search.ns.empty() && is_one_user ? reach[0].ns() : search.ns;
}

Selection selection_of(const SearchFacts& search, FactFilter parsed) {
  const auto filter = std::make_shared<const FactFilter>(std::move(parsed));
  return {.for_each_namespace =
              [search, filter](const ItemView& view, const NamespaceVisitor& visit) {
                for_each_searched(view, search, *filter, visit);
              },
          .admits = [filter](const ItemRow& row) { return passes(*filter, row); },
          .only = sole_namespace(search, *filter),
          .time_of = search.recency_weight > 0 ? time_said : nullptr,
          .scores_absolutely = true,
          .usual_threshold = search.threshold ? std::nullopt : std::optional(kUsualFactThreshold),
          .complete =
              [search, filter](const ItemView& view, std::vector<Item>& items) {
                settle_scores(items);
                if (search.hops > 0) RelationWalk(view, search, *filter, items).run();
              }};
}

}  // namespace

void Facts::perform(const StoreCaller& caller, const SearchFacts& search, Callback<std::vector<Item>> done) {
  auto filter = filter_of(search.filter, search.as_of, search.show_expired);
  if (!filter) return done(fail(filter.error()));
  const bool is_by_vector = search.mode == SearchMode::vector;
  const double threshold = search.threshold.value_or(is_by_vector ? kUsualFactThreshold : 0);
  const SearchItems query{.query = search.query,
                          .limit = search.limit,
                          .as_of = search.as_of,
                          .mode = search.mode,
                          .threshold = threshold > 0 ? std::optional(threshold) : std::nullopt,
                          .recency_weight = search.recency_weight,
                          .half_life = search.half_life};
  Selection selection = selection_of(search, std::move(*filter));
  selection.may_repeat = static_cast<bool>(caller.origin.job);
  services_.search.find(caller.space, query, std::move(selection), std::move(done));
}

}  // namespace respool
