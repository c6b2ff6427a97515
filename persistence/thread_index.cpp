#include "persistence/thread_index.h"

#include <algorithm>
#include <map>
#include <set>

#include "events/event_codec.h"
#include "persistence/rows.h"

// A thread's entry is its time of creation followed by its id, so threads in use lie close together and a
// batch touches few pages. The tables are:
//   threads:       space, entry -> ThreadRow
//   thread_terms:  space, term, entry -> nothing
// A term is a hash of one fact: a value in the metadata with its path, the status, or just being a thread.
// A client's run is a term too. The row does not list those, so each has a second key that leads back:
//   thread_terms:  space, hash of the entry, term -> nothing
namespace respool {
namespace {

using namespace derived_tables;

struct ThreadRow {
  ThreadId id;
  Time updated_at;
  ThreadStatus status = ThreadStatus::idle;
  std::string metadata;
};
BOOST_DESCRIBE_STRUCT(ThreadRow, (), (id, updated_at, status, metadata))

using Terms = std::set<std::string>;

std::string term(const std::string& fact) { return ordered(XXH3_64bits(fact.data(), fact.size())); }
std::string status_term(ThreadStatus status) { return term(std::string(name_of(status))); }
std::string every_thread_term() { return term("thread"); }

std::string run_term(const RunId& run) { return term("run " + run.text); }

/// `path` is itself a hash, so that a long key is not copied for every value under it.
void add_metadata_terms(const Json& value, const std::string& path, Terms& terms) {
  if (value.is_object()) {
    for (const auto& item : value.items()) add_metadata_terms(item.value(), term(path + item.key()), terms);
  } else if (value.is_number()) {
    terms.insert(term(path + to_text(value.get<double>())));  // 1 equals 1.0
  } else {
    terms.insert(term(path + (value.is_array() ? "[]" : to_text(value))));
  }
}

Terms terms_of(const std::optional<ThreadRow>& row) {
  if (!row) return {};
  Terms terms{every_thread_term(), status_term(row->status)};
  add_metadata_terms(from_text(row->metadata), "", terms);
  return terms;
}

std::optional<ThreadRow> row_at(const Transaction& txn, const std::string& key) {
  const auto row = txn.get(kThreads, key);
  return row ? std::optional(unseal(*row).read<ThreadRow>()) : std::nullopt;
}

void update(std::optional<ThreadRow>& row, const Record& record) {
  if (record.version.is_first()) row = ThreadRow{{record.stream.name}};
  if (record.ends_stream) row.reset();
  if (!row) return;
  for_each_event(record, [&](const EncodedEvent& event) {
    row->updated_at = event.time;
    if (event.is<ThreadEvent, ThreadDescribed>()) row->metadata = event.as<ThreadDescribed>(nullptr).metadata;
    if (event.is<ThreadEvent, StatusChanged>()) row->status = event.as<StatusChanged>(nullptr).status;
  });
}

/// What follows `prefix` in the keys of the terms that start with it.
std::vector<std::string> keys_after(const Transaction& txn, const std::string& prefix) {
  std::vector<std::string> rests;
  Cursor cursor = txn.cursor(kThreadTerms);
  for (auto row = cursor.at_or_after(prefix); row && row->key.starts_with(prefix); row = cursor.next())
    rests.emplace_back(row->key.substr(prefix.size()));
  return rests;
}

void update_runs(Transaction& txn, const std::string& space, const std::string& entry, const Record& record) {
  const auto way_back = [&] { return space + term("runs of " + entry); };
  if (record.ends_stream || record.version.is_rebase()) {
    for (const std::string& run : keys_after(txn, way_back())) {
      txn.erase(kThreadTerms, way_back() + run);
      txn.erase(kThreadTerms, space + run + entry);
    }
  }
  for_each_event(record, [&](const EncodedEvent& event) {
    if (!event.is<ThreadEvent, RunSeen>() || record.ends_stream) return;
    const std::string run = run_term(event.as<RunSeen>(nullptr).run);
    txn.put(kThreadTerms, way_back() + run, {});
    txn.put(kThreadTerms, space + run + entry, {});
  });
}

struct Change {
  std::optional<ThreadRow> before;
  std::optional<ThreadRow> after;
};

void store(Transaction& txn, const std::string& space, const std::string& entry, const Change& change) {
  const auto& [before, after] = change;
  after ? txn.put(kThreads, space + entry, seal(*after)) : txn.erase(kThreads, space + entry);
  if (before && after && before->status == after->status && before->metadata == after->metadata) return;
  const Terms old_terms = terms_of(before);
  const Terms new_terms = terms_of(after);
  for (const std::string& gone : old_terms) {
    if (!new_terms.contains(gone)) txn.erase(kThreadTerms, space + gone + entry);
  }
  for (const std::string& added : new_terms) {
    if (!old_terms.contains(added)) txn.put(kThreadTerms, space + added + entry, {});
  }
}

/// Walks the entries that have every term. Each term's list skips ahead to where the others stand, so a
/// rare term keeps the walk short however common the others are.
class Intersection {
 public:
  Intersection(const Transaction& txn, const std::string& space, const Terms& terms, bool descending)
      : cursor_(txn.cursor(kThreadTerms)), descending_(descending), passed_(descending ? "\xFF" : "") {
    for (const std::string& term : terms) prefixes_.push_back(space + term);
  }

  std::optional<std::string> next() {
    auto candidate = seek(prefixes_[0], passed_, false);
    for (std::size_t i = 1, agreed = 1; candidate && agreed < prefixes_.size(); ++i) {
      auto found = seek(prefixes_[i % prefixes_.size()], *candidate, true);
      agreed = found == candidate ? agreed + 1 : 1;
      candidate = std::move(found);
    }
    if (candidate) passed_ = *candidate;
    return candidate;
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
  std::string passed_;
  std::vector<std::string> prefixes_;
};

Terms terms_of(const ThreadQuery& query) {
  Terms terms;
  if (query.metadata.is_object()) add_metadata_terms(query.metadata, "", terms);
  if (query.status) terms.insert(status_term(*query.status));
  return terms.empty() ? Terms{every_thread_term()} : terms;
}

bool matches(const ThreadRow& row, const ThreadQuery& query) {
  if (query.status && row.status != *query.status) return false;
  if (query.ids && !query.ids->contains(row.id)) return false;
  return query.metadata.empty() || contains(from_text(row.metadata), query.metadata);
}

void sort_rows(std::vector<ThreadRow>& rows, const ThreadQuery& query) {
  const auto less = [&](const ThreadRow& a, const ThreadRow& b) {
    if (query.order == ThreadOrder::updated_at) return a.updated_at < b.updated_at;
    return query.order == ThreadOrder::status ? name_of(a.status) < name_of(b.status) : a.id < b.id;
  };
  std::ranges::stable_sort(
      rows, [&](const auto& a, const auto& b) { return query.descending ? less(b, a) : less(a, b); });
}

}  // namespace

void project_threads(Transaction& txn, std::span<const Record> records) {
  std::map<std::pair<std::string, std::string>, Change> changes;  // by space and entry
  for (const Record& record : records) {
    if (record.stream.kind != StreamKind::thread) continue;
    const std::pair key(encode(record.stream.space),
                        ordered(record.version.incarnation) + record.stream.name);
    const auto [change, is_new] = changes.try_emplace(key);
    if (is_new) change->second.before = change->second.after = row_at(txn, key.first + key.second);
    update(change->second.after, record);
    update_runs(txn, key.first, key.second, record);
  }
  for (const auto& [key, change] : changes) store(txn, key.first, key.second, change);
}

std::set<ThreadId> threads_of_runs(const Transaction& txn, const std::string& space,
                                   const std::optional<std::vector<RunId>>& runs) {
  Terms terms;
  for (const RunId& run : runs.value_or(std::vector<RunId>())) terms.insert(run_term(run));
  if (!runs) terms.insert(every_thread_term());
  std::set<ThreadId> ids;
  for (const std::string& wanted : terms) {
    for (const std::string& entry : keys_after(txn, encode(space) + wanted))
      ids.insert({entry.substr(sizeof(Time))});
  }
  return ids;
}

std::vector<ThreadId> find_threads(const Transaction& txn, const ThreadQuery& query) {
  const std::string space = encode(query.space);
  const bool in_index_order = query.order == ThreadOrder::created_at;
  const std::size_t end = query.offset + query.limit;
  Intersection entries(txn, space, terms_of(query), query.descending);
  std::vector<ThreadRow> rows;
  for (auto entry = entries.next(); entry && (!in_index_order || rows.size() < end); entry = entries.next()) {
    auto row = row_at(txn, space + *entry);
    if (row && matches(*row, query)) rows.push_back({std::move(row->id), row->updated_at, row->status});
  }
  if (!in_index_order) sort_rows(rows, query);
  std::vector<ThreadId> ids;
  for (std::size_t i = query.offset; i < std::min(end, rows.size()); ++i)
    ids.push_back(std::move(rows[i].id));
  return ids;
}

}  // namespace respool
