// Finding and counting threads in the rows of persistence/thread_rows.h.

#include <algorithm>
#include <functional>
#include <memory>

#include "events/limits.h"
#include "events/value_marks.h"
#include "persistence/rows.h"
#include "persistence/thread_rows.h"

namespace respool {
namespace thread_rows {
namespace {

/// Walks the entries that have every term. Each term's list skips ahead to where the others stand, so a
/// rare term keeps the walk short however common the others are.
class Intersection {
 public:
  Intersection(const Transaction& txn, const std::string& space, const Terms& terms, bool descending)
      : cursor_(txn.cursor(derived_tables::kThreadTerms)), descending_(descending) {
    for (const std::string& term : terms) prefixes_.push_back(space + term);
    pass(descending ? "\xFF" : "");
  }

  const std::optional<std::string>& head() const { return head_; }

  /// Moves to the first entry beyond `entry`.
  void pass(const std::string& entry) {
    head_ = seek(prefixes_[0], entry, false);
    for (std::size_t i = 1, agreed = 1; head_ && agreed < prefixes_.size(); ++i) {
      auto found = seek(prefixes_[i % prefixes_.size()], *head_, true);
      agreed = found == head_ ? agreed + 1 : 1;
      head_ = std::move(found);
    }
  }

 private:
  std::optional<std::string> seek(const std::string& prefix, const std::string& entry, bool inclusive) {
    std::string key = prefix + entry;
    if (inclusive == descending_) key += '\0';  // the least key above it
    const auto row = descending_ ? cursor_.before(key) : cursor_.at_or_after(key);
    if (!row || !row->key.starts_with(prefix)) return std::nullopt;
    return std::string(row->key.substr(prefix.size()));
  }

  Cursor cursor_;
  bool descending_;
  std::optional<std::string> head_;
  std::vector<std::string> prefixes_;
};

Terms wanted_terms(const ThreadQuery& query) {
  Terms terms = metadata_terms(query.metadata);
  if (query.clearance) terms.merge(metadata_terms(query.clearance->threads.known_members()));
  if (query.status) terms.insert(status_term(*query.status));
  return terms;
}

class Finder {
 public:
  Finder(const Transaction& txn, const ThreadQuery& query)
      : txn_(txn), query_(query), space_(encode(query.space)), marks_(wanted_marks(query.values)) {}

  /// In order, at least as far as the end of the page.
  std::vector<ThreadId> find() {
    if (query_.ids) {
      by_ids();
    } else if (query_.order == ThreadOrder::created_at) {
      by_terms(wanted_terms(query_));
    } else if (query_.order == ThreadOrder::status) {
      by_status();
    } else {
      by_race();
    }
    return std::move(found_);
  }

 private:
  using Placed = std::vector<std::pair<std::string, ThreadId>>;
  using Walk = std::function<std::optional<std::string>()>;

  bool is_full() const { return found_.size() >= query_.offset + query_.limit; }

  void by_terms(const Terms& terms) {
    for (auto lists = lists_of(terms); !is_full();) {
      const auto entry = next_of(lists);
      if (!entry) return;
      if (auto thread = match(*entry)) found_.push_back(std::move(thread->id));
    }
  }

  void by_status() {
    std::vector statuses = {ThreadStatus::busy, ThreadStatus::error, ThreadStatus::idle,
                            ThreadStatus::interrupted};
    if (query_.descending) std::ranges::reverse(statuses);
    for (const ThreadStatus status : statuses) {
      Terms terms = wanted_terms(query_);
      terms.insert(status_term(status));
      if (status == query_.status.value_or(status)) by_terms(terms);
    }
  }

  void by_ids() {
    Placed placed;
    for (const ThreadId& id : *query_.ids) {
      if (id.text.size() > kMaxIdBytes) continue;
      if (const auto entry = entry_of(id.text)) place(*entry, placed);
    }
    take_sorted(std::move(placed));
  }

  /// Walking in order soon fills a page if many of those passed match, and listing the matches to sort them
  /// soon ends if there are few. So the two take turns until one has finished.
  void by_race() {
    const Walk next_in_order = walk_in_order();
    auto lists = lists_of(wanted_terms(query_));
    Placed placed;
    for (auto passed = next_in_order(); passed && !is_full(); passed = next_in_order()) {
      if (auto thread = match(*passed)) {
        found_.push_back(std::move(thread->id));
      } else if (const auto entry = next_of(lists)) {
        place(*entry, placed);
      } else {
        return take_sorted(std::move(placed));
      }
    }
  }

  /// Gives the entries of at least all matches, in the query's order.
  Walk walk_in_order() const {
    const Terms recent = recency_terms(query_.metadata);
    if (recent.empty()) return walk_of_all();
    const bool is_by_id = query_.order == ThreadOrder::thread_id;
    const auto lists = std::make_shared<std::vector<Intersection>>();
    for (const Terms& terms : {recent, Terms{crowded_term()}})
      lists->emplace_back(txn_, space_, is_by_id ? id_terms(terms) : terms, query_.descending);
    return [this, lists, is_by_id]() -> std::optional<std::string> {
      const auto place = next_of(*lists);
      if (!place) return std::nullopt;
      return is_by_id ? entry_of(*place) : place->substr(sizeof(Time));
    };
  }

  std::optional<std::string> entry_of(const std::string& id) const {
    const auto entry =
        txn_.get(derived_tables::kThreadOrders, order_prefix(space_, ThreadOrder::thread_id) + id);
    return entry ? std::optional(std::string(*entry)) : std::nullopt;
  }

  Walk walk_of_all() const {
    const std::string prefix = order_prefix(space_, query_.order);
    const auto cursor = std::make_shared<Cursor>(txn_.cursor(derived_tables::kThreadOrders));
    auto row = query_.descending ? cursor->before(prefix + "\xFF") : cursor->at_or_after(prefix);
    return [this, prefix, cursor, row]() mutable -> std::optional<std::string> {
      if (!row || !row->key.starts_with(prefix)) return std::nullopt;
      std::string entry(row->value);
      row = query_.descending ? cursor->previous() : cursor->next();
      return entry;
    };
  }

  /// A thread may have the wanted values if it has their marks, or if its marks are not known.
  std::vector<Intersection> lists_of(const Terms& terms) const {
    std::vector<Intersection> lists;
    Terms marked = terms;
    for (const std::uint64_t mark : marks_) marked.insert(ordered(mark));
    if (marked.empty()) marked.insert(every_thread_term());
    lists.emplace_back(txn_, space_, marked, query_.descending);
    if (marks_.empty()) return lists;
    Terms unmarked = terms;
    unmarked.insert(unmarked_term());
    lists.emplace_back(txn_, space_, unmarked, query_.descending);
    return lists;
  }

  std::optional<std::string> next_of(std::vector<Intersection>& lists) const {
    std::optional<std::string> first;
    for (const Intersection& list : lists) {
      if (list.head() && (!first || (list.head() > first) == query_.descending)) first = list.head();
    }
    for (Intersection& list : lists) {
      if (first && list.head() == first) list.pass(*first);
    }
    return first;
  }

  std::optional<Summary> match(const std::string& entry) const {
    auto row = summary_at(txn_, space_ + entry);
    if (!row || row->status != query_.status.value_or(row->status)) return std::nullopt;
    const auto has = [&](std::uint64_t mark) {
      return !row->marks || std::ranges::count(*row->marks, mark) > 0;
    };
    if (!std::ranges::all_of(marks_, has)) return std::nullopt;
    if (!query_.metadata.empty() && !contains(from_text(row->metadata), query_.metadata)) return std::nullopt;
    return clears_thread(query_.clearance, row->metadata) ? row : std::nullopt;
  }

  void place(const std::string& entry, Placed& placed) const {
    if (const auto thread = match(entry))
      placed.emplace_back(place_in(query_.order, *thread, entry), thread->id);
  }

  void take_sorted(Placed placed) {
    std::ranges::sort(placed);
    if (query_.descending) std::ranges::reverse(placed);
    found_.clear();
    for (auto& [place, id] : placed) found_.push_back(std::move(id));
  }

  const Transaction& txn_;
  const ThreadQuery& query_;
  std::string space_;
  std::vector<std::uint64_t> marks_;
  std::vector<ThreadId> found_;
};

/// Whether having the terms of `metadata` is the same as containing it. A list's term, for one, says less.
bool is_told_by_terms(const Json& metadata) {
  return std::ranges::all_of(metadata,
                             [](const Json& value) { return value.is_string() || value.is_boolean(); });
}

}  // namespace
}  // namespace thread_rows

std::vector<ThreadId> find_threads(const Transaction& txn, const ThreadQuery& query) {
  std::vector<ThreadId> ids = thread_rows::Finder(txn, query).find();
  ids.resize(std::min(ids.size(), query.offset + query.limit));
  ids.erase(ids.begin(), ids.begin() + static_cast<std::ptrdiff_t>(std::min(ids.size(), query.offset)));
  return ids;
}

std::uint64_t count_threads(const Transaction& txn, ThreadQuery query) {
  const thread_rows::Terms terms = thread_rows::wanted_terms(query);
  if (terms.size() <= 1 && !query.ids && !query.clearance && query.values.empty() &&
      thread_rows::is_told_by_terms(query.metadata)) {
    const std::string term = terms.empty() ? thread_rows::every_thread_term() : *terms.begin();
    return thread_rows::count_at(txn, encode(query.space) + term);
  }
  query.order = ThreadOrder::created_at;
  query.offset = 0;
  query.limit = kEveryThread;
  return find_threads(txn, query).size();
}

std::set<ThreadId> threads_of_runs(const Transaction& txn, const std::string& space,
                                   const std::optional<std::vector<RunId>>& runs) {
  thread_rows::Terms terms;
  for (const RunId& run : runs.value_or(std::vector<RunId>()))
    terms.insert(thread_rows::client_run_term(run));
  if (!runs) terms.insert(thread_rows::every_thread_term());
  std::set<ThreadId> ids;
  for (const std::string& wanted : terms) {
    for (const std::string& entry : thread_rows::keys_after(txn, encode(space) + wanted))
      ids.insert({entry.substr(sizeof(Time))});
  }
  return ids;
}

}  // namespace respool
