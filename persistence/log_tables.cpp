#include "persistence/log_tables.h"

#include <fmt/format.h>

#include "persistence/rows.h"

namespace respool::log_tables {
namespace {

constexpr std::string_view kEndKey = "end";
constexpr std::string_view kCompactedKey = "compacted";
constexpr Position kRecordsPerSettling = 2048;

/// A head at sequence 0 removes the stream's rows.
void move_head(Transaction& txn, const std::string& key, const Head& from, const Head& to) {
  if (from.due && from.due != to.due) txn.erase(kDue, due_key(*from.due, key));
  if (to.due && from.due != to.due) txn.put(kDue, due_key(*to.due, key), {});
  if (to.version.sequence > 0) return txn.put(kFreshHeads, key, seal(to));
  txn.erase(kFreshHeads, key);
  txn.erase(kHeads, key);
}

void settle_heads(Transaction& txn) {
  std::vector<std::pair<std::string, std::string>> fresh;
  txn.for_each(kFreshHeads, {}, [&](Row row) { fresh.emplace_back(row.key, row.value); });
  for (const auto& [key, head] : fresh) txn.put(kHeads, key, head);
  txn.clear(kFreshHeads);
}

}  // namespace

std::vector<std::string> names() { return {"records", "heads", "due", "meta", "fresh_heads"}; }

std::optional<std::string_view> head_row(const Transaction& txn, std::string_view key) {
  const auto fresh = txn.get(kFreshHeads, key);
  return fresh ? fresh : txn.get(kHeads, key);
}

Head head_of(const Transaction& txn, const StreamKey& stream) {
  const auto row = head_row(txn, encode(stream));
  return row ? unseal(*row).read<Head>() : Head{};
}

StoredRecord decode_record(Row row) try {
  Decoder in = unseal(row.value);
  StoredRecord stored{in.read<Position>(), in.read<Record>()};
  stored.record.position = leading_number(row.key);
  return stored;
} catch (const DecodeError& error) {
  throw StorageError(Code::corrupt_data, fmt::format("the log record at position {} is damaged: {}",
                                                     leading_number(row.key), error.what()));
}

StoredRecord record_at(const Transaction& txn, Position position) {
  const std::string key = ordered(position);
  return decode_record({key, txn.get(kRecords, key).value_or("")});
}

std::string due_key(Time due, std::string_view head_key) { return ordered(due).append(head_key); }

Position end_of(const Transaction& txn) {
  const auto last = txn.cursor(kRecords).before(ordered(~Position{0}));
  const auto compacted = txn.get(kMeta, kEndKey);
  return std::max(last ? leading_number(last->key) : 0, compacted ? leading_number(*compacted) : 0);
}

void set_end(Transaction& txn, Position end) { txn.put(kMeta, kEndKey, ordered(end)); }

/// A damaged row only makes the next compaction come at once, and look at the whole log.
Compacted compaction_of(const Transaction& txn) {
  const std::string_view row = txn.get(kMeta, kCompactedKey).value_or("");
  return guarded([&] { return unseal(row).read<Compacted>(); }).value_or(Compacted());
}

void set_compaction(Transaction& txn, const Compacted& compacted) {
  txn.put(kMeta, kCompactedKey, seal(compacted));
}

bool follows(const StreamVersion& next, const StreamVersion& last) {
  return next.sequence == last.sequence + 1 && (last.sequence == 0 || next.incarnation == last.incarnation);
}

void put_record(Transaction& txn, const Record& record, std::optional<Time> due, const Head& head) {
  const std::string key = encode(record.stream);
  thread_local std::string row;
  seal_into(row, head.position, record);
  txn.append(kRecords, ordered(record.position), row);
  move_head(txn, key, head, record.ends_stream ? Head{} : Head{record.version, record.position, due});
  if (record.position % kRecordsPerSettling == 0) settle_heads(txn);
}

bool add_record(Transaction& txn, const Record& record, std::optional<Time> due) {
  const Head head = head_of(txn, record.stream);
  if (!follows(record.version, head.version)) return false;
  put_record(txn, record, due, head);
  return true;
}

}  // namespace respool::log_tables
