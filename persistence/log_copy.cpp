#include "persistence/log_copy.h"

#include <boost/algorithm/hex.hpp>

#include "persistence/rows.h"

namespace respool::log_tables {
namespace {

constexpr std::size_t kLogPieceBytes = 4 * kMebibyte;

std::size_t add_row(std::vector<CopiedRow>& rows, Row row) {
  rows.push_back({std::string(row.key), std::string(row.value)});
  return row.key.size() + row.value.size();
}

/// All fresh heads go in the first piece, since one may settle at a place that the copy has passed.
void read_heads(const Transaction& txn, const std::string& first, LogPiece& piece) {
  if (first.empty()) txn.for_each(kFreshHeads, {}, [&](Row fresh) { add_row(piece.heads, fresh); });
  Cursor cursor = txn.cursor(kHeads);
  auto row = cursor.at_or_after(first);
  for (std::size_t bytes = 0; row && bytes < kLogPieceBytes; row = cursor.next())
    bytes += add_row(piece.heads, {row->key, txn.get(kFreshHeads, row->key).value_or(row->value)});
  piece.next.next_head = row ? std::optional(std::string(row->key)) : std::nullopt;
}

void read_records(const Transaction& txn, LogPiece& piece) {
  Cursor cursor = txn.cursor(kRecords);
  auto row = cursor.at_or_after(ordered(piece.next.after + 1));
  for (std::size_t bytes = 0; row && bytes < kLogPieceBytes; row = cursor.next()) {
    bytes += add_row(piece.records, *row);
    piece.next.after = leading_number(row->key);
    if (piece.next.after <= piece.next.began) continue;
    if (const auto key = guarded([&] { return encode(decode_record(*row).record.stream); }))
      add_row(piece.heads, {*key, head_row(txn, *key).value_or("")});
  }
  piece.next.is_at_end = !row;
  // The last records may have been removed, and their positions must not be given out again.
  if (!row) piece.next.after = end_of(txn);
}

std::optional<Time> due_in(std::string_view head) {
  if (head.empty()) return std::nullopt;
  return guarded([&] { return unseal(head).read<Head>(); }).value_or(Head()).due;
}

void write_head(Transaction& txn, const CopiedRow& head) {
  if (const auto due = due_in(txn.get(kHeads, head.key).value_or("")))
    txn.erase(kDue, due_key(*due, head.key));
  if (const auto due = due_in(head.value)) txn.put(kDue, due_key(*due, head.key), {});
  head.value.empty() ? txn.erase(kHeads, head.key) : txn.put(kHeads, head.key, head.value);
}

CopyPlace place_in_cursor(const std::string& cursor) try {
  return unseal(boost::algorithm::unhex(cursor)).read<CopyPlace>();
} catch (const std::exception&) {
  throw StorageError(Code::invalid_argument, "\"cursor\" is not one that a backup gave");
}

}  // namespace

std::size_t LogPiece::bytes() const {
  std::size_t sum = 0;
  for (const auto* rows : {&heads, &records}) {
    for (const CopiedRow& row : *rows) sum += row.key.size() + row.value.size();
  }
  return sum;
}

CopyPlace start_of_copy(const Transaction& txn) { return {compaction_of(txn), end_of(txn), ""}; }

LogPiece read_piece(const Transaction& txn, const CopyPlace& place) {
  if (place.origin.at != compaction_of(txn).at)
    throw StorageError(Code::version_conflict,
                       "the log was compacted while it was being copied; start again");
  LogPiece piece{.next = place};
  place.next_head ? read_heads(txn, *place.next_head, piece) : read_records(txn, piece);
  return piece;
}

void write_piece(const std::shared_ptr<Environment>& to, const LogPiece& piece) {
  Transaction txn(to, Transaction::Mode::write);
  for (const CopiedRow& head : piece.heads) write_head(txn, head);
  for (const CopiedRow& record : piece.records) txn.append(kRecords, record.key, record.value);
  set_end(txn, piece.next.after);
  set_compaction(txn, piece.next.origin);
  txn.commit();
}

std::string cursor_for(const CopyPlace& place) { return boost::algorithm::hex_lower(seal(place)); }

std::string piece_at(const Transaction& txn, const std::string& cursor) {
  return seal(read_piece(txn, cursor.empty() ? start_of_copy(txn) : place_in_cursor(cursor)));
}

LogPiece LogSieve::read_sifted(const Transaction& txn, const CopyPlace& place) {
  LogPiece piece = read_piece(txn, place);
  if (piece.records.empty() || leading_number(piece.records.front().key) > plan_.followed) return piece;
  note_later_endings(txn);
  std::vector<CopiedRow> kept;
  for (CopiedRow& row : piece.records) {
    // Nobody knows whose a damaged record is, and it must not keep the others from going.
    if (guarded([&] { return keep(txn, row); }).value_or(true)) kept.push_back(std::move(row));
  }
  piece.records = std::move(kept);
  return piece;
}

void LogSieve::note_later_endings(const Transaction& txn) {
  Cursor cursor = txn.cursor(kRecords);
  for (auto row = cursor.at_or_after(ordered(scanned_ + 1)); row; row = cursor.next()) {
    (void)guarded([&] {
      const auto [previous, record] = decode_record(*row);
      if (previous > 0 && (record.ends_stream || record.version.is_rebase()))
        spared_.try_emplace(record.stream, record_at(txn, previous).record.version);
    });
  }
  scanned_ = end_of(txn);
}

bool LogSieve::keep(const Transaction& txn, CopiedRow& row) const {
  auto [previous, record] = decode_record({row.key, row.value});
  if (record.position > plan_.followed) return true;
  const auto spared = spared_.find(record.stream);
  const StreamVersion live = spared == spared_.end() ? head_of(txn, record.stream).version : spared->second;
  if (record.ends_stream || live.sequence == 0 || live.incarnation != record.version.incarnation ||
      record.version.sequence <= live.base)
    return false;
  if (plan_.redact && plan_.redact(record)) row.value = seal(previous, record);
  return true;
}

}  // namespace respool::log_tables
