#pragma once

#include <future>

#include "persistence/postgres/postgres_journal.h"
#include "tests/support/temporary_folder.h"

namespace respool {

inline Time at_second(int second) { return Time(std::chrono::seconds(second)); }

inline Record record_for(const std::string& name, std::uint64_t sequence, std::string text,
                         int incarnation = 1) {
  return {.stream = {.name = name}, .version = {at_second(incarnation), sequence}, .events = std::move(text)};
}

inline Record end_for(const std::string& name, std::uint64_t sequence) {
  Record record = record_for(name, sequence, "");
  record.ends_stream = true;
  return record;
}

inline Result<> outcome_of(const std::function<void(Callback<>)>& start) {
  const auto done = std::make_shared<std::promise<Result<>>>();
  start([done](Result<> outcome) { done->set_value(std::move(outcome)); });
  return done->get_future().get();
}

inline Result<> append_to(Journal& journal, Record record, std::optional<Time> due = std::nullopt) {
  return outcome_of([&](Callback<> done) { journal.append(std::move(record), due, std::move(done)); });
}

inline std::vector<std::string> texts_in(Journal& journal, const StreamKey& stream, std::uint64_t after = 0) {
  must(outcome_of([&](const Callback<>& done) { journal.catch_up(done); }));
  std::vector<std::string> texts;
  for (Record& record : must(journal.read(stream, after))) texts.push_back(std::move(record.events));
  return texts;
}

inline void flip_text_in(const std::filesystem::path& file, std::string_view text) {
  std::string bytes = TemporaryFolder::bytes_of(file);
  for (auto at = bytes.find(text); at != std::string::npos; at = bytes.find(text)) bytes[at] = '?';
  std::ofstream(file, std::ios::binary) << bytes;
}

/// In the PostgreSQL that libpq's variables name; ctest starts one. Returns its address.
inline std::string new_database() {
  const std::string name = "respool-test-" + Stamp::fresh().uuid();
  postgres::Connection("dbname=postgres", {std::chrono::minutes(1)}).run("CREATE DATABASE \"" + name + '"');
  return "dbname=" + name;
}

inline void take_free_shards(postgres::PostgresJournal& journal) {
  postgres::Leases& leases = journal.leases();
  leases.take(~postgres::Shards());
  must(outcome_of([&](const Callback<>& done) { journal.catch_up(done); }));
  const postgres::Roster roster = leases.roster();
  leases.use(roster, roster.shards_of(leases.node()));
}

inline std::unique_ptr<postgres::PostgresJournal> open_as_sole_node(const std::string& database,
                                                                    const DataFolder& folder) {
  auto journal = must(postgres::PostgresJournal::open(database, folder));
  journal->leases().join("http://127.0.0.1:1", 1, "{}");
  take_free_shards(*journal);
  return journal;
}

}  // namespace respool
