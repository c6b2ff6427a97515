// What only a journal that several nodes share has to do.

#include <gmock/gmock.h>

#include "persistence/lmdb_journal.h"
#include "persistence/postgres/import.h"
#include "tests/persistence/journals.h"

namespace respool {
namespace {

class PostgresTest : public testing::Test {
 protected:
  struct Machine {
    TemporaryFolder directory;
    std::unique_ptr<DataFolder> folder = must(DataFolder::open(directory.path()));
    std::unique_ptr<postgres::PostgresJournal> journal;
  };

  void run_sql(const std::string& script) const {
    postgres::Connection(database_, {std::chrono::minutes(1)}).run(script);
  }

  void expel_all() const { run_sql("DELETE FROM respool.nodes"); }

  void start_alone(Machine& machine) const {
    machine.journal.reset();
    machine.journal = open_as_sole_node(database_, *machine.folder);
  }

  const std::string database_ = new_database();
  Machine first_;
  Machine second_;
};

TEST_F(PostgresTest, AFormerOwnerCannotAppend) {
  start_alone(first_);
  must(append_to(*first_.journal, record_for("a", 1, "before")));
  expel_all();
  start_alone(second_);
  EXPECT_EQ(append_to(*first_.journal, record_for("a", 2, "late")).error().code, Code::unavailable);
  must(append_to(*second_.journal, record_for("a", 2, "after")));
  EXPECT_EQ(first_.journal->leases().node(), 0U);
  EXPECT_THAT(texts_in(*first_.journal, {.name = "a"}), testing::ElementsAre("before", "after"));
}

TEST_F(PostgresTest, AnEarlierEpochOfTheSameOwnerCannotAppend) {
  start_alone(first_);
  run_sql("UPDATE respool.shards SET epoch = epoch + 1");
  EXPECT_EQ(append_to(*first_.journal, record_for("a", 1, "late")).error().code, Code::unavailable);
  EXPECT_THAT(texts_in(*first_.journal, {.name = "a"}), testing::IsEmpty());
}

TEST_F(PostgresTest, AnEmptyFolderCatchesUpAtTheSamePositionsAfterACompaction) {
  start_alone(first_);
  Record rebased = record_for("kept", 2, "");
  rebased.version.base = 1;
  for (const Record& record :
       {record_for("kept", 1, "void"), rebased, record_for("gone", 1, "x"), end_for("gone", 2)})
    must(append_to(*first_.journal, record, at_second(5)));
  must(first_.journal->compact({first_.journal->end()}));

  const auto copy = must(postgres::PostgresJournal::open(database_, *second_.folder));
  EXPECT_EQ(copy->end(), 4U);
  EXPECT_EQ(must(copy->last_compaction()).through, 4U);
  const std::vector<Record> records = must(copy->follow(0, 1000)).records;
  ASSERT_EQ(records.size(), 1U);
  EXPECT_EQ(records[0].position, 2U);
  EXPECT_THAT(must(copy->due(kDueAtRestart, at_second(9))), testing::ElementsAre(StreamKey{.name = "kept"}));
  EXPECT_TRUE(must(copy->verify({})).is_sound());
}

TEST_F(PostgresTest, ACacheThatMissedACompactionIsMadeAgain) {
  start_alone(first_);
  must(append_to(*first_.journal, record_for("gone", 1, "text that goes")));
  expel_all();
  first_.journal.reset();
  start_alone(second_);
  must(append_to(*second_.journal, end_for("gone", 2)));
  must(second_.journal->compact({second_.journal->end()}));

  ASSERT_TRUE(first_.directory.holds("text that goes"));
  start_alone(first_);
  EXPECT_FALSE(first_.directory.holds("text that goes"));
  EXPECT_EQ(must(first_.journal->version({.name = "gone"})).sequence, 0U);
}

TEST_F(PostgresTest, ACacheOfCommitsThatPostgresHasLostIsMadeAgain) {
  start_alone(first_);
  must(append_to(*first_.journal, record_for("a", 1, "lost")));
  first_.journal.reset();
  run_sql("DELETE FROM respool.log; DELETE FROM respool.nodes");
  start_alone(second_);
  must(append_to(*second_.journal, record_for("b", 1, "in its place")));

  start_alone(first_);
  EXPECT_THAT(texts_in(*first_.journal, {.name = "a"}), testing::IsEmpty());
  EXPECT_THAT(texts_in(*first_.journal, {.name = "b"}), testing::ElementsAre("in its place"));
}

TEST_F(PostgresTest, ARunningNodeNoticesThatTheLogWasPutBack) {
  start_alone(first_);
  must(append_to(*first_.journal, record_for("a", 1, "in the dump")));
  must(append_to(*first_.journal, record_for("a", 2, "after it")));
  run_sql("DELETE FROM respool.log WHERE last = 2");

  EXPECT_FALSE(append_to(*first_.journal, record_for("b", 1, "at a position that it has used")));
  EXPECT_FALSE(outcome_of([&](const Callback<>& done) { first_.journal->catch_up(done); }));
  EXPECT_TRUE(first_.journal->is_outdated());
}

TEST_F(PostgresTest, ACacheThatWasOpenWhenTheMachineWentDownIsMadeAgain) {
  start_alone(first_);
  must(append_to(*first_.journal, record_for("a", 1, "kept")));
  first_.journal.reset();
  const std::string note = first_.folder->note(kClusterFile);
  first_.folder->set_note(kClusterFile, note.substr(0, note.find('/')) + "/an-earlier-boot");
  std::ofstream(first_.folder->file(kLogFile)) << std::string(20'000, 'x');

  start_alone(first_);
  EXPECT_THAT(texts_in(*first_.journal, {.name = "a"}), testing::ElementsAre("kept"));
}

TEST_F(PostgresTest, ADamagedCacheRemovesNothingFromPostgres) {
  start_alone(first_);
  must(append_to(*first_.journal, record_for("a", 1, "fragile")));
  must(append_to(*first_.journal, record_for("b", 1, "last")));
  first_.journal.reset();
  flip_text_in(first_.folder->file(kLogFile), "fragile");
  expel_all();
  start_alone(first_);

  EXPECT_EQ(first_.journal->compact({first_.journal->end()}).error().code, Code::corrupt_data);
  start_alone(second_);
  EXPECT_THAT(texts_in(*second_.journal, {.name = "a"}), testing::ElementsAre("fragile"));
}

TEST_F(PostgresTest, AFolderMovesInOnlyOnceAndIsNoCache) {
  must(append_to(*must(open_lmdb_journal(*first_.folder)), record_for("a", 1, "moved"), at_second(3)));
  EXPECT_THAT(postgres::PostgresJournal::open(database_, *first_.folder).error().message,
              testing::HasSubstr("respool cluster import"));
  first_.folder.reset();

  EXPECT_EQ(must(postgres::import_folder(first_.directory.path(), database_)), 1U);
  EXPECT_EQ(postgres::import_folder(first_.directory.path(), database_).error().code, Code::already_exists);
  start_alone(second_);
  EXPECT_THAT(texts_in(*second_.journal, {.name = "a"}), testing::ElementsAre("moved"));
  EXPECT_EQ(must(second_.journal->due(at_second(3), at_second(3))).size(), 1U);
  EXPECT_FALSE(open_lmdb_journal(*second_.folder));
}

}  // namespace
}  // namespace respool
