#include "persistence/run_index.h"

#include <algorithm>

#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/predicate.hpp>

#include "events/event_codec.h"
#include "persistence/rows.h"

// A run's entry is its time of creation and a hash of its thread and id. The tables are:
//   runs:       space, entry -> RunRow
//   run_terms:  space, term, entry -> nothing
// A term is a hash of one fact: the run's thread, its user, that it failed, or an item that it recalled.
namespace respool {
namespace {

constexpr std::size_t kRunsScannedPerPage = 100'000;
constexpr std::size_t kRunEntryBytes = 16;
constexpr std::size_t kClientRunsLookedAt = 8;  // each subgraph of a client's run names it again

/// How RunQueued begins. The rest holds blobs, which a projection cannot read.
struct RunHeading {
  RunId id;
  std::string graph;
  std::string graph_version;
  std::string subject;
};
BOOST_DESCRIBE_STRUCT(RunHeading, (), (id, graph, graph_version, subject))

enum class RunFact : std::uint8_t { thread, subject, failed, recalled };

std::string posting_term(RunFact fact, std::string_view value = {}) {
  return ordered(XXH3_64bits_withSeed(value.data(), value.size(), static_cast<std::uint64_t>(fact)));
}

std::string run_hash(std::string_view thread, const RunId& run) {
  return ordered(
      XXH3_64bits_withSeed(run.text.data(), run.text.size(), XXH3_64bits(thread.data(), thread.size())));
}

std::string entry_of(const RunRow& run) {
  return ordered(run.created_at) + run_hash(run.thread.text, run.id);
}

/// A run only ever gains terms.
std::vector<std::string> run_terms_of(const RunRow& run) {
  std::vector<std::string> terms = {posting_term(RunFact::thread, run.thread.text)};
  if (!run.subject.empty()) terms.push_back(posting_term(RunFact::subject, run.subject));
  for (const std::uint64_t mark : run.recalled)
    terms.push_back(posting_term(RunFact::recalled, ordered(mark)));
  if (run.status == RunStatus::error) terms.push_back(posting_term(RunFact::failed));
  return terms;
}

std::optional<RunRow> run_at(const Transaction& txn, const std::string& space, std::string_view entry) {
  const auto row = txn.get(derived_tables::kRuns, space + std::string(entry));
  return row ? std::optional(unseal(*row).read<RunRow>()) : std::nullopt;
}

/// Visits the entries under `prefix` that are below `end`, newest first, while `visit` returns true.
template <class Visit>
void for_each_entry(const Transaction& txn, Table table, const std::string& prefix, const std::string& end,
                    Visit visit) {
  Cursor cursor = txn.cursor(table);
  for (auto row = cursor.before(prefix + end); row && row->key.starts_with(prefix); row = cursor.previous()) {
    if (!visit(row->key.substr(prefix.size()))) return;
  }
}

const std::string kPastAllRuns(kRunEntryBytes + 1, '\xFF');

/// Writes the rows for the events of one record, each run's once.
class RunProjector {
 public:
  RunProjector(Transaction& txn, const StreamKey& stream)
      : txn_(txn), space_(encode(stream.space)), thread_(stream.name) {}

  void project(const EncodedEvent& event) {
    if (event.is<ThreadEvent, RunQueued>()) {
      auto [id, graph, version, subject] = event.as<RunHeading>(nullptr);
      store();
      run_ = {{thread_}, std::move(id), std::move(graph), std::move(version), std::move(subject), event.time};
    } else if (event.is<ThreadEvent, RunStarted>()) {
      if (open(event.as<RunStarted>(nullptr).run)) run_->status = RunStatus::running;
    } else if (event.is<ThreadEvent, RunEnded>()) {
      RunEnded ended = event.as<RunEnded>(nullptr);
      if (!open(ended.run)) return;
      run_->status = ended.status;
      run_->error = std::move(ended.error);
      run_->took = event.time - run_->created_at;
    } else if (event.is<ThreadEvent, RunDropped>()) {
      if (open(event.as<RunDropped>(nullptr).run)) erase(*std::exchange(run_, std::nullopt));
    } else if (event.is<ThreadEvent, ItemsRecalled>()) {
      const auto recalled = event.as<ItemsRecalled>(nullptr);
      if (open(recalled.run)) add_marks(recalled.marks);
    } else if (event.is<ThreadEvent, RunSeen>()) {
      auto [id, subject] = event.as<RunSeen>(nullptr);
      if (open(id, kClientRunsLookedAt)) return;
      run_ = {.thread = {thread_},
              .id = std::move(id),
              .subject = std::move(subject),
              .created_at = event.time,
              .status = RunStatus::success};
    } else if (event.is<ThreadEvent, StatusChanged>()) {
      // A client says only how its thread stands. Its runs name no graph.
      const bool has_failed = event.as<StatusChanged>(nullptr).status == ThreadStatus::error;
      if (has_failed && open({}) && run_->graph.empty()) run_->status = RunStatus::error;
    }
  }

  void store() {
    if (!run_) return;
    const std::string entry = entry_of(*run_);
    txn_.put(derived_tables::kRuns, space_ + entry, seal(*run_));
    const auto terms = run_terms_of(*run_);
    if (terms.size() > stored_terms_) {
      for (const std::string& term : terms) txn_.put(derived_tables::kRunTerms, space_ + term + entry, {});
    }
    run_.reset();
    stored_terms_ = 0;
  }

  void forget_thread() {
    std::vector<std::string> entries;
    for_each_own_entry([&](std::string_view entry) {
      entries.emplace_back(entry);
      return true;
    });
    for (const std::string& entry : entries) {
      const auto run = run_at(txn_, space_, entry);
      if (run && run->thread.text == thread_) erase(*run);
    }
  }

 private:
  /// Makes `id`, or with none the thread's newest, the run in hand. One that can still change is recent.
  bool open(const RunId& id, std::size_t to_look_at = std::numeric_limits<std::size_t>::max()) {
    if (run_ && run_->id == id) return true;
    store();
    const std::string hash = id ? run_hash(thread_, id) : "";
    for_each_own_entry([&](std::string_view entry) {
      if (entry.ends_with(hash)) run_ = run_at(txn_, space_, entry);
      return !run_ && --to_look_at > 0;
    });
    if (run_) stored_terms_ = run_terms_of(*run_).size();
    return run_.has_value();
  }

  void erase(const RunRow& run) {
    const std::string entry = entry_of(run);
    for (const std::string& term : run_terms_of(run))
      txn_.erase(derived_tables::kRunTerms, space_ + term + entry);
    txn_.erase(derived_tables::kRuns, space_ + entry);
    stored_terms_ = 0;
  }

  void add_marks(const std::vector<std::uint64_t>& marks) {
    for (const std::uint64_t mark : marks) {
      if (std::ranges::find(run_->recalled, mark) == run_->recalled.end()) run_->recalled.push_back(mark);
    }
  }

  template <class Visit>
  void for_each_own_entry(Visit visit) const {
    for_each_entry(txn_, derived_tables::kRunTerms, space_ + posting_term(RunFact::thread, thread_),
                   kPastAllRuns, visit);
  }

  Transaction& txn_;
  std::string space_;
  const std::string& thread_;
  std::optional<RunRow> run_;
  std::size_t stored_terms_ = 0;
};

/// The term that is likely to select the fewest runs; empty if the query has none.
std::string narrowest_term(const RunQuery& query) {
  if (query.thread) return posting_term(RunFact::thread, query.thread.text);
  if (query.recalled) return posting_term(RunFact::recalled, ordered(*query.recalled));
  if (!query.subject.empty()) return posting_term(RunFact::subject, query.subject);
  return query.status == RunStatus::error || !query.error.empty() ? posting_term(RunFact::failed) : "";
}

bool run_matches(const RunRow& run, const RunQuery& query) {
  const auto is = [](const std::string& value, const std::string& wanted) {
    return wanted.empty() || value == wanted;
  };
  const auto names_error = [&](std::string_view text) { return boost::icontains(text, query.error); };
  return is(run.subject, query.subject) && is(run.thread.text, query.thread.text) &&
         is(run.graph, query.graph) && is(run.graph_version, query.graph_version) &&
         run.status == query.status.value_or(run.status) &&
         (query.error.empty() ||
          (run.error && (names_error(name_of(run.error->code)) || names_error(run.error->message)))) &&
         (!query.recalled || std::ranges::find(run.recalled, *query.recalled) != run.recalled.end());
}

std::string entry_in_cursor(const std::string& cursor) {
  if (cursor.size() != 2 * kRunEntryBytes || !boost::all(cursor, boost::is_xdigit()))
    throw StorageError(Code::invalid_argument, "\"cursor\" is not one that this search gave");
  return boost::algorithm::unhex(cursor);
}

}  // namespace

void project_runs(Transaction& txn, std::span<const Record> records) {
  for (const Record& record : records) {
    if (record.stream.kind != StreamKind::thread) continue;
    RunProjector projector(txn, record.stream);
    if (record.ends_stream || record.version.is_rebase()) projector.forget_thread();
    if (record.ends_stream) continue;
    for_each_event(record, [&](const EncodedEvent& event) { projector.project(event); });
    projector.store();
  }
}

RunPage find_runs(const Transaction& txn, const RunQuery& query) {
  const std::string space = encode(query.space);
  const std::string term = narrowest_term(query);
  const std::string start = ordered(std::max(Time(), query.since.value_or(Time())));
  std::string end = query.until ? ordered(std::max(Time(), *query.until)) : kPastAllRuns;
  if (!query.cursor.empty()) end = std::min(end, entry_in_cursor(query.cursor));

  RunPage page;
  std::size_t scanned = 0;
  std::string passed = end;
  const Table table = term.empty() ? derived_tables::kRuns : derived_tables::kRunTerms;
  for_each_entry(txn, table, space + term, end, [&](std::string_view entry) {
    if (entry < start) return false;
    if (page.runs.size() == query.limit || ++scanned > kRunsScannedPerPage) {
      page.cursor = boost::algorithm::hex_lower(passed);
      return false;
    }
    passed = entry;
    if (auto run = run_at(txn, space, entry); run && run_matches(*run, query))
      page.runs.push_back(std::move(*run));
    return true;
  });
  return page;
}

std::string cursor_after(const RunRow& run) { return boost::algorithm::hex_lower(entry_of(run)); }

}  // namespace respool
