#include "persistence/log_tables.h"

#include <fmt/format.h>

#include "persistence/rows.h"

namespace respool::log_tables {
namespace {

constexpr std::string_view kEndKey = "end";

Head head_at(const Transaction& txn, std::string_view key) {
  const auto row = txn.get(kHeads, key);
  return row ? unseal(*row).read<Head>() : Head{};
}

bool follows(const StreamVersion& next, const StreamVersion& last) {
  return next.sequence == last.sequence + 1 && (last.sequence == 0 || next.incarnation == last.incarnation);
}

/// A head at sequence 0 removes the stream's rows.
void move_head(Transaction& txn, const std::string& key, const Head& from, const Head& to) {
  if (from.due && from.due != to.due) txn.erase(kDue, ordered(*from.due) + key);
  if (to.due && from.due != to.due) txn.put(kDue, ordered(*to.due) + key, {});
  if (to.version.sequence == 0) return txn.erase(kHeads, key);
  txn.put(kHeads, key, seal(to));
}

}  // namespace

std::vector<std::string> names() { return {"records", "heads", "due", "meta"}; }

Head head_of(const Transaction& txn, const StreamKey& stream) { return head_at(txn, encode(stream)); }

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

Position end_of(const Transaction& txn) {
  const auto last = txn.cursor(kRecords).before(ordered(~Position{0}));
  const auto compacted = txn.get(kMeta, kEndKey);
  return std::max(last ? leading_number(last->key) : 0, compacted ? leading_number(*compacted) : 0);
}

bool add_record(Transaction& txn, const Record& record, std::optional<Time> due) {
  const std::string key = encode(record.stream);
  const Head head = head_at(txn, key);
  if (!follows(record.version, head.version)) return false;
  thread_local std::string row;
  seal_into(row, head.position, record);
  txn.append(kRecords, ordered(record.position), row);
  move_head(txn, key, head, record.ends_stream ? Head{} : Head{record.version, record.position, due});
  return true;
}

void copy_live(const Transaction& from, const std::shared_ptr<Environment>& to, Position followed) {
  copy_rows(from, to, kRecords, {}, [&](Row row) {
    const auto stored = guarded([&] { return decode_record(row); });
    if (!stored) return true;  // nobody knows whose it is, and it must not keep the others from going
    const Record& record = stored->record;
    if (record.ends_stream) return record.position > followed;
    const StreamVersion live = head_of(from, record.stream).version;
    return live.sequence > 0 && live.incarnation == record.version.incarnation &&
           record.version.sequence > live.base;
  });
  copy_rows(from, to, kHeads);
  copy_rows(from, to, kDue);
}

void copy_since(const Transaction& from, const std::shared_ptr<Environment>& to, Position copied) {
  copy_rows(from, to, kRecords, ordered(copied + 1));
  Transaction copy(to, Transaction::Mode::write);
  Cursor cursor = from.cursor(kRecords);
  for (auto row = cursor.at_or_after(ordered(copied + 1)); row; row = cursor.next()) {
    const std::string key = encode(decode_record(*row).record.stream);
    move_head(copy, key, head_at(copy, key), head_at(from, key));
  }
  // The last records may be among those removed, and their positions must not be given out again.
  copy.put(kMeta, kEndKey, ordered(end_of(from)));
  copy.commit();
}

}  // namespace respool::log_tables
