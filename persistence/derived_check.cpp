// DerivedStore's check of its rows: the projections are made again from the log, and compared.

#include <boost/algorithm/hex.hpp>
#include <fmt/format.h>

#include "persistence/derived_store.h"
#include "persistence/rows.h"
#include "persistence/vector_tables.h"

namespace respool {
namespace {

enum class RowSource : std::uint8_t {
  log,        // every row follows from the log
  sealed,     // the log does not give it, so only its checksum can be checked
  partly,     // callers' vectors are in the log, and the embedder's are not
  unchecked,  // bookkeeping, or checked whenever it is loaded
};

RowSource source_of_rows(Table table) {
  using namespace derived_tables;
  if (table == kSnapshots || table == kVectorSets) return RowSource::sealed;
  if (table == kVectors || table == kVectorCodes) return RowSource::partly;
  const bool is_unchecked = table == kCursors || table == kEmbeddingQueue || table == kVectorGraphs;
  return is_unchecked ? RowSource::unchecked : RowSource::log;
}

struct WrongRow {
  Table table = 0;
  std::string key;
  std::string_view how;
};

bool is_sound_alone(Table table, std::string_view value) {
  return table == derived_tables::kVectorCodes || guarded([&] { unseal(value); });
}

/// Both cursors go through the table side by side.
void compare_table(const Transaction& live, const Transaction& rebuilt, Table table, Verification& result,
                   std::vector<WrongRow>& wrong) {
  const RowSource source = source_of_rows(table);
  if (source == RowSource::unchecked) return;
  Cursor ours = live.cursor(table);
  Cursor theirs = rebuilt.cursor(table);
  auto have = ours.at_or_after({});
  auto want = source == RowSource::sealed ? std::nullopt : theirs.at_or_after({});
  for (; have || want; ++result.derived_rows) {
    const auto note = [&](Row row, std::string_view how) {
      wrong.push_back({table, std::string(row.key), how});
    };
    if (!have || (want && want->key < have->key)) {
      note(*want, "is missing");
      want = theirs.next();
    } else if (want && want->key == have->key) {
      if (want->value != have->value) note(*have, "differs from the log");
      want = theirs.next();
      have = ours.next();
    } else {
      if (source == RowSource::log) note(*have, "is not in the log");
      if (source != RowSource::log && !is_sound_alone(table, have->value)) note(*have, "is damaged");
      have = ours.next();
    }
  }
}

void embed_again(Transaction& txn, std::string_view key) {
  const std::string_view ns = key.substr(0, sizeof(std::uint64_t));
  const std::uint64_t version = leading_number(key.substr(key.size() - std::min(key.size(), sizeof version)));
  for (VectorSet& set : VectorSet::all_in(txn, ns)) set.remove(txn, version);
  embedding_queue::add(txn, ns, version);
}

/// Whether it could.
bool repair_row(Transaction& txn, const Transaction& rebuilt, const WrongRow& row) {
  if (const auto right = rebuilt.get(row.table, row.key)) {
    txn.put(row.table, row.key, *right);
    return true;
  }
  if (row.table == derived_tables::kVectorSets) return false;
  if (row.table == derived_tables::kVectors) embed_again(txn, row.key);
  txn.erase(row.table, row.key);
  return true;
}

StorageProblem problem_with(const WrongRow& row, bool is_repaired) {
  return {.file = kDerivedFile,
          .what = fmt::format("row {} of the table {} {}", boost::algorithm::hex_lower(row.key),
                              derived_tables::names().at(row.table), row.how),
          .is_repaired = is_repaired};
}

}  // namespace

Result<Verification> DerivedStore::verify(const VerifyOptions& options) {
  const std::scoped_lock one_at_a_time(upkeep_mutex_);
  RESPOOL_TRY(result, journal_.verify(options.stop));
  // Rows may be all that is left of a damaged record, and a repair would remove them.
  if (!result.is_sound()) return std::move(result);
  // A damaged row stops the projections where they are, and is found below.
  const Result<> is_current = wait_for_round();
  const Result<> compared = guarded([&] { compare_with_log(options, result); });
  if (!compared && compared.error().code != Code::corrupt_data) return fail(compared.error());
  if (!compared) result.add({.file = kDerivedFile, .what = compared.error().message});
  if (!is_current && result.found == 0) return fail(is_current.error());
  return std::move(result);
}

void DerivedStore::compare_with_log(const VerifyOptions& options, Verification& result) {
  const auto scratch = database_.scratch();
  const Position reached = project_until(scratch, 0, cursor_, options.stop);
  std::unique_lock no_writes(write_mutex_, std::defer_lock);
  if (options.repairs) no_writes.lock();
  const Transaction live = database_.read();
  project_until(scratch, reached, least_cursor(live), options.stop);
  const Transaction rebuilt(scratch, Transaction::Mode::read);
  std::vector<WrongRow> wrong;
  for (Table table = 0; table < derived_tables::names().size(); ++table) {
    throw_if_stopping(options.stop);
    compare_table(live, rebuilt, table, result, wrong);
  }
  std::optional<Transaction> repairs;
  if (options.repairs) repairs = database_.write();
  std::vector<StorageProblem> problems;
  problems.reserve(wrong.size());
  for (const WrongRow& row : wrong)
    problems.push_back(problem_with(row, repairs && repair_row(*repairs, rebuilt, row)));
  if (repairs) repairs->commit();
  for (StorageProblem& problem : problems) result.add(std::move(problem));
}

}  // namespace respool
