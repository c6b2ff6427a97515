// DerivedStore's compaction of both files, and how it knows that there is something to remove.

#include <future>

#include "persistence/derived_store.h"
#include "persistence/redaction.h"
#include "persistence/rows.h"

namespace respool {
namespace {

// Rows of `cursors`, each with the position of the last record of its sort.
constexpr std::string_view kLastLitterRow = "last litter";
constexpr std::string_view kLastErasureRow = "last erasure";

/// None if the record leaves nothing for a compaction to remove.
std::optional<std::string_view> litter_row_for(const Record& record) {
  if (record.stream.kind != StreamKind::memory)
    return record.ends_stream || record.version.is_rebase() ? std::optional(kLastLitterRow) : std::nullopt;
  if (record.ends_stream) return kLastErasureRow;
  std::optional<std::string_view> row;
  for_each_event(record, [&](const EncodedEvent& event) {
    if (event.is<MemoryEvent, ItemExpired>() || event.is<MemoryEvent, ItemsErased>()) row = kLastLitterRow;
  });
  return row;
}

Redaction redaction_between(const Journal& journal, Position after, Position until,
                            const std::stop_token& stop) {
  Redaction redaction;
  while (after < until) {
    throw_if_stopping(stop);
    const Journal::Page page = value_or_throw(journal.follow(after, kMebibyte));
    for (const Record& record : page.records) {
      if (record.position <= until) redaction.learn(record);
    }
    after = page.cursor;
  }
  return redaction;
}

std::uint64_t bytes_in_rows(const Transaction& txn) {
  std::uint64_t bytes = 0;
  for (Table table = 0; table < derived_tables::names().size(); ++table)
    txn.for_each(table, {}, [&](Row row) { bytes += row.key.size() + row.value.size(); });
  return bytes;
}

}  // namespace

void DerivedStore::note_litter(Transaction& txn, std::span<const Record> records) {
  std::map<std::string_view, Position> last;
  for (const Record& record : records) {
    if (const auto row = litter_row_for(record)) last[*row] = record.position;
  }
  for (const auto& [row, position] : last) txn.put(derived_tables::kCursors, row, ordered(position));
}

Result<std::optional<Time>> DerivedStore::compaction_due(Duration interval) const {
  RESPOOL_TRY(last, journal_.last_compaction());
  return guarded([&]() -> std::optional<Time> {
    const Transaction txn = database_.read();
    if (position_in(txn, kLastErasureRow) > last.through) return Time();
    return position_in(txn, kLastLitterRow) > last.through ? std::optional(last.at + interval) : std::nullopt;
  });
}

Result<Position> DerivedStore::last_erasure() const {
  return guarded([&] { return position_in(database_.read(), kLastErasureRow); });
}

Result<> DerivedStore::wait_for_round() {
  const auto ended = std::make_shared<std::promise<Result<>>>();
  after_next_round([ended](Result<> outcome) { ended->set_value(std::move(outcome)); });
  return ended->get_future().get();
}

Result<> DerivedStore::compact(const std::stop_token& stop) {
  const std::scoped_lock one_at_a_time(upkeep_mutex_);
  RESPOOL_CHECK(wait_for_round());
  RESPOOL_TRY(last, journal_.last_compaction());
  const Position followed = cursor_;
  RESPOOL_TRY(redaction, guarded([&] { return redaction_between(journal_, last.through, followed, stop); }));
  // This file goes first. Until the log has been replaced too, all of it is simply done again.
  if (auto rewritten = guarded([&] { rewrite(redaction, stop); }); !rewritten) {
    database_.discard_replacement();
    return rewritten;
  }
  return journal_.compact({followed, [&](Record& record) { return redaction.apply_to(record); }, stop});
}

/// The projections go on meanwhile, and the copy catches up from the log. What `write` brings is in no log.
void DerivedStore::rewrite(const Redaction& redaction, const std::stop_token& stop) {
  database_.check_room_for_copy([&] { return bytes_in_rows(database_.read()); });
  const std::scoped_lock no_other_writes(outside_mutex_);
  auto copy = database_.begin_replacement();
  Position copied = 0;
  {
    const Transaction txn = database_.read();
    copied = least_cursor(txn);
    for (Table table = 0; table < derived_tables::names().size(); ++table) {
      copy_rows(txn, copy, table, [&](Row row) {
        throw_if_stopping(stop);
        return table != derived_tables::kSnapshots || !redaction.erases_from(decode<StreamKey>(row.key));
      });
    }
  }
  copied = project_until(copy, copied, cursor_, stop);
  const auto old = database_.current();  // freeing a large file is slow, and must come after the lock
  const std::scoped_lock no_projections(write_mutex_);
  project_until(copy, copied, cursor_, stop);
  // The copy's last commit may be undone by a power cut, so it must be one that holds no rows.
  Transaction last(copy, Transaction::Mode::write);
  last.put(derived_tables::kCursors, "compacted", ordered(cursor_));
  last.commit();
  database_.replace_with(std::move(copy));
}

}  // namespace respool
