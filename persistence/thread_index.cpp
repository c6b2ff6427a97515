#include "persistence/thread_index.h"

#include <map>

#include "events/event_codec.h"
#include "persistence/rows.h"
#include "persistence/thread_rows.h"

namespace respool {
namespace thread_rows {
namespace {

using namespace derived_tables;

constexpr std::size_t kMostRecencyTerms = 16;
constexpr std::size_t kMostRecencyBytes = 4096;

using Counts = std::map<std::string, std::int64_t>;  // how each row of thread_counts changes

struct Change {
  std::optional<Summary> before;
  std::optional<Summary> after;
};

void update(std::optional<Summary>& row, const Record& record) {
  if (record.version.is_first())
    row = Summary{.id = {record.stream.name}, .marks = std::vector<std::uint64_t>()};
  if (record.ends_stream) row.reset();
  if (!row) return;
  for_each_event(record, [&](const EncodedEvent& event) {
    row->updated_at = event.time;
    if (event.is<ThreadEvent, ThreadDescribed>()) {
      auto about = event.as<ThreadDescribed>(nullptr);
      row->metadata = std::move(about.metadata);
      row->subject = std::move(about.subject);
    }
    if (event.is<ThreadEvent, CheckpointSaved>()) row->marks.reset();
    if (!event.is<ThreadEvent, StatusChanged>()) return;
    auto changed = event.as<StatusChanged>(nullptr);
    row->status = changed.status;
    row->marks = std::move(changed.marks);
  });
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
    const std::string run = client_run_term(event.as<RunSeen>(nullptr).run);
    txn.put(kThreadTerms, way_back() + run, {});
    txn.put(kThreadTerms, space + run + entry, {});
  });
}

Terms terms_of(const std::optional<Summary>& row) {
  if (!row) return {};
  Terms terms = metadata_terms(from_text(row->metadata));
  terms.insert({every_thread_term(), status_term(row->status)});
  if (!row->marks) terms.insert(unmarked_term());
  for (const std::uint64_t mark : row->marks.value_or(std::vector<std::uint64_t>()))
    terms.insert(ordered(mark));
  return terms;
}

void store_terms(Transaction& txn, const std::string& space, const std::string& entry, const Change& change,
                 Counts& counts) {
  if (change.before && change.after && change.before->has_terms_of(*change.after)) return;
  const Terms old_terms = terms_of(change.before);
  const Terms new_terms = terms_of(change.after);
  for (const std::string& gone : old_terms) {
    if (new_terms.contains(gone)) continue;
    txn.erase(kThreadTerms, space + gone + entry);
    --counts[space + gone];
  }
  for (const std::string& added : new_terms) {
    if (old_terms.contains(added)) continue;
    txn.put(kThreadTerms, space + added + entry, {});
    ++counts[space + added];
  }
}

void store_places(Transaction& txn, const std::string& space, const std::string& entry,
                  const Change& change) {
  for (const ThreadOrder order : {ThreadOrder::updated_at, ThreadOrder::thread_id}) {
    const auto key_of = [&](const std::optional<Summary>& row) {
      return row ? order_prefix(space, order) + place_in(order, *row, entry) : "";
    };
    const std::string before = key_of(change.before);
    const std::string after = key_of(change.after);
    if (before == after) continue;
    if (change.before) txn.erase(kThreadOrders, before);
    if (change.after) txn.put(kThreadOrders, after, entry);
  }
}

Terms recency_terms_of(const std::optional<Summary>& row) {
  if (!row) return {};
  if (row->metadata.size() > kMostRecencyBytes) return {crowded_term()};
  Terms terms = recency_terms(from_text(row->metadata));
  return terms.size() > kMostRecencyTerms ? Terms{crowded_term()} : terms;
}

void store_recency(Transaction& txn, const std::string& space, const std::string& entry,
                   const Change& change) {
  const auto& [before, after] = change;
  Terms terms = recency_terms_of(before);
  const std::string old_place = before ? place_in(ThreadOrder::updated_at, *before, entry) : "";
  for (const std::string& old_term : terms) txn.erase(kThreadTerms, space + old_term + old_place);
  if (!after) return;
  if (!before || before->metadata != after->metadata) terms = recency_terms_of(after);
  const std::string new_place = place_in(ThreadOrder::updated_at, *after, entry);
  for (const std::string& new_term : terms) txn.put(kThreadTerms, space + new_term + new_place, {});
}

void store_id_terms(Transaction& txn, const std::string& space, const Change& change) {
  const auto& [before, after] = change;
  if (before && after && before->metadata == after->metadata) return;
  if (before) {
    for (const std::string& old_term : id_terms(recency_terms_of(before)))
      txn.erase(kThreadTerms, space + old_term + before->id.text);
  }
  if (!after) return;
  for (const std::string& new_term : id_terms(recency_terms_of(after)))
    txn.put(kThreadTerms, space + new_term + after->id.text, {});
}

void store_counts(Transaction& txn, const Counts& counts) {
  for (const auto& [key, difference] : counts) {
    if (difference == 0) continue;
    const std::uint64_t count = count_at(txn, key) + static_cast<std::uint64_t>(difference);
    count == 0 ? txn.erase(kThreadCounts, key) : txn.put(kThreadCounts, key, ordered(count));
  }
}

void store_change(Transaction& txn, const std::string& space, const std::string& entry, const Change& change,
                  Counts& counts) {
  change.after ? txn.put(kThreads, space + entry, seal(*change.after)) : txn.erase(kThreads, space + entry);
  store_terms(txn, space, entry, change, counts);
  store_places(txn, space, entry, change);
  store_recency(txn, space, entry, change);
  store_id_terms(txn, space, change);
}

void project(Transaction& txn, std::span<const Record> records) {
  std::map<std::pair<std::string, std::string>, Change> changes;  // by space and entry
  for (const Record& record : records) {
    if (record.stream.kind != StreamKind::thread) continue;
    const std::pair key(encode(record.stream.space),
                        ordered(record.version.incarnation) + record.stream.name);
    const auto [change, is_new] = changes.try_emplace(key);
    if (is_new) change->second.before = change->second.after = summary_at(txn, key.first + key.second);
    update(change->second.after, record);
    update_runs(txn, key.first, key.second, record);
  }
  Counts counts;
  // A deleted thread goes first, since one that took its id has some rows under the same keys.
  for (const auto& [key, change] : changes) {
    if (!change.after) store_change(txn, key.first, key.second, change, counts);
  }
  for (const auto& [key, change] : changes) {
    if (change.after) store_change(txn, key.first, key.second, change, counts);
  }
  store_counts(txn, counts);
}

}  // namespace
}  // namespace thread_rows

void project_threads(Transaction& txn, std::span<const Record> records) {
  thread_rows::project(txn, records);
}

}  // namespace respool
