#include <thread>

#include <gmock/gmock.h>

#include "persistence/backup.h"
#include "persistence/lmdb_journal.h"
#include "tests/persistence/journals.h"

namespace respool {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

enum class Backing : std::uint8_t { lmdb, postgres };

/// The contract that every journal keeps.
class JournalTest : public testing::TestWithParam<Backing> {
 protected:
  void SetUp() override {
    if (GetParam() == Backing::postgres) database_ = new_database();
    reopen();
  }

  void reopen() {
    close();
    journal_ = database_.empty() ? must(open_lmdb_journal(*folder_)) : open_as_sole_node(database_, *folder_);
  }

  void close() {
    if (auto* node = dynamic_cast<postgres::PostgresJournal*>(journal_.get())) node->leases().leave();
    journal_.reset();
  }

  Result<> append(Record record, std::optional<Time> due = std::nullopt) {
    return append_to(*journal_, std::move(record), due);
  }

  std::vector<std::string> texts(const StreamKey& stream, std::uint64_t after = 0) const {
    return texts_in(*journal_, stream, after);
  }

  TemporaryFolder directory_;
  std::unique_ptr<DataFolder> folder_ = must(DataFolder::open(directory_.path()));
  std::string database_;
  std::unique_ptr<Journal> journal_;
};

INSTANTIATE_TEST_SUITE_P(Each, JournalTest, testing::Values(Backing::lmdb, Backing::postgres),
                         [](const auto& test) { return test.param == Backing::lmdb ? "Lmdb" : "Postgres"; });

TEST_P(JournalTest, InterleavedStreamsReadBackApartAfterARestart) {
  for (const Record& record : {record_for("a", 1, "a1"), record_for("b", 1, "b1"), record_for("a", 2, "a2")})
    must(append(record));
  reopen();
  EXPECT_THAT(texts({.name = "a"}), ElementsAre("a1", "a2"));
  EXPECT_THAT(texts({.name = "a"}, 1), ElementsAre("a2"));
  EXPECT_THAT(texts({.name = "b"}), ElementsAre("b1"));
  EXPECT_THAT(texts({.space = "other", .name = "a"}), IsEmpty());
}

TEST_P(JournalTest, ARecordThatDoesNotFollowIsRefused) {
  must(append(record_for("a", 1, "first")));
  EXPECT_EQ(append(record_for("a", 1, "rival")).error().code, Code::version_conflict);
  EXPECT_EQ(append(record_for("a", 3, "gap")).error().code, Code::version_conflict);
  EXPECT_THAT(texts({.name = "a"}), ElementsAre("first"));
}

TEST_P(JournalTest, AnEndedNameCanBeUsedAgainButNotByItsOldWriter) {
  must(append(record_for("a", 1, "old")));
  must(append(end_for("a", 2)));
  EXPECT_FALSE(append(record_for("a", 3, "late")));
  must(append(record_for("a", 1, "new", 2)));
  EXPECT_FALSE(append(record_for("a", 2, "late")));
  EXPECT_THAT(texts({.name = "a"}), ElementsAre("new"));
}

TEST_P(JournalTest, AStreamIsDueOnlyAsItsLastAppendSays) {
  must(append(record_for("a", 1, ""), at_second(10)));
  must(append(record_for("b", 1, ""), at_second(10)));
  must(append(record_for("c", 1, ""), kDueAtRestart));
  must(append(record_for("a", 2, ""), at_second(30)));
  must(append(record_for("c", 2, "")));
  reopen();
  EXPECT_THAT(must(journal_->due(kDueAtRestart, at_second(10))), ElementsAre(StreamKey{.name = "b"}));
  EXPECT_THAT(must(journal_->due(at_second(11), at_second(30))), ElementsAre(StreamKey{.name = "a"}));
}

TEST_P(JournalTest, CompactionRemovesEndedStreamsAndReusesNoPosition) {
  must(append(record_for("kept", 1, "text that stays")));
  must(append(record_for("gone", 1, "text that goes")));
  must(append(end_for("gone", 2)));
  const Position end = journal_->end();
  ASSERT_TRUE(directory_.holds("text that goes"));
  must(journal_->compact({end}));
  reopen();
  EXPECT_FALSE(directory_.holds("gone"));
  EXPECT_FALSE(directory_.holds("text that goes"));
  must(append(record_for("kept", 2, "more")));
  EXPECT_GT(journal_->end(), end);
  EXPECT_THAT(texts({.name = "kept"}), ElementsAre("text that stays", "more"));
}

TEST_P(JournalTest, AFollowerThatIsBehindStillLearnsOfAnEndAfterCompaction) {
  must(append(record_for("gone", 1, "text")));
  const Position followed = journal_->end();
  must(append(end_for("gone", 2)));
  must(journal_->compact({followed}));
  const auto page = must(journal_->follow(followed, 1000));
  ASSERT_EQ(page.records.size(), 1U);
  EXPECT_TRUE(page.records[0].ends_stream);
}

TEST_P(JournalTest, AppendsDuringCompactionAreKept) {
  constexpr std::uint64_t kCount = 400;
  {
    const std::jthread compactor([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) must(journal_->compact({journal_->end()}));
    });
    for (std::uint64_t i = 1; i <= kCount; ++i)
      must(append(record_for("a", i, std::to_string(i)), at_second(int(i))));
  }
  reopen();
  EXPECT_EQ(texts({.name = "a"}).size(), kCount);
  EXPECT_EQ(must(journal_->due(kDueAtRestart, at_second(kCount))).size(), 1U);
}

TEST_P(JournalTest, AStreamThatEndsDuringCompactionIsLeftWholeUntilTheNext) {
  must(append(record_for("a", 1, std::string(5 * kMebibyte, 'x')), at_second(1)));  // fills the first piece
  must(append(record_for("a", 2, "in the second piece"), at_second(2)));
  const auto end_it_meanwhile = [&](Record& record) {
    if (record.version.sequence == 1) must(append(end_for("a", 3)));
    return false;
  };
  must(journal_->compact({journal_->end(), end_it_meanwhile}));
  EXPECT_EQ(must(journal_->follow(0, 8 * kMebibyte)).records.size(), 3U);
  EXPECT_EQ(must(journal_->version({.name = "a"})).sequence, 0U);
  EXPECT_THAT(must(journal_->due(kDueAtRestart, at_second(9))), IsEmpty());
  must(journal_->compact({journal_->end()}));
  EXPECT_THAT(must(journal_->follow(0, 8 * kMebibyte)).records, IsEmpty());
}

TEST_P(JournalTest, ABackupThatACompactionInterruptsStartsAgain) {
  must(append(record_for("gone", 1, "text")));
  const TemporaryFolder target;
  int pieces = 0;
  must(write_backup(target.path(), [&](const std::string& cursor) {
    if (++pieces == 2) {  // the heads have been copied
      must(append(end_for("gone", 2)));
      must(journal_->compact({journal_->end()}));
    }
    return journal_->backup_piece(cursor);
  }));
  const auto folder = must(DataFolder::open(target.path()));
  const auto copy = must(open_lmdb_journal(*folder));
  EXPECT_EQ(must(copy->version({.name = "gone"})).sequence, 0U);
  EXPECT_EQ(copy->end(), journal_->end());
}

TEST_P(JournalTest, HeadsThatHaveSettledAreStillReplacedEndedAndCopied) {
  const auto settle = [this](const std::string& filler) {
    constexpr std::uint64_t kRecords = 2048;
    for (std::uint64_t sequence = 1; sequence < kRecords; ++sequence)
      journal_->append(record_for(filler, sequence, ""), std::nullopt, [](const Result<>& /*outcome*/) {});
    must(append(record_for(filler, kRecords, "")));
  };
  for (const char* name : {"still", "moved", "ended"}) must(append(record_for(name, 1, ""), at_second(1)));
  settle("before");
  must(append(record_for("moved", 2, "")));
  must(append(end_for("ended", 2)));
  must(append(record_for("new", 1, "")));
  const auto expect_all_in = [](const Journal& journal) {
    for (const auto& [name, sequence] : {std::pair("still", 1U), {"moved", 2U}, {"ended", 0U}, {"new", 1U}})
      EXPECT_EQ(must(journal.version({.name = name})).sequence, sequence) << name;
    EXPECT_THAT(must(journal.due(kDueAtRestart, at_second(9))), ElementsAre(StreamKey{.name = "still"}));
    EXPECT_TRUE(must(journal.verify({})).is_sound());
  };
  expect_all_in(*journal_);

  const TemporaryFolder target;
  int pieces = 0;
  must(write_backup(target.path(), [&](const std::string& cursor) {
    if (++pieces == 2) settle("meanwhile");
    return journal_->backup_piece(cursor);
  }));
  const auto folder = must(DataFolder::open(target.path()));
  expect_all_in(*must(open_lmdb_journal(*folder)));
  expect_all_in(*journal_);
}

TEST_P(JournalTest, AFlippedByteIsNamedAndHarmsNoOtherStream) {
  must(append(record_for("a", 1, "sound")));
  must(append(record_for("b", 1, "fragile")));
  must(append(record_for("c", 1, "last")));
  close();
  flip_text_in(folder_->file(kLogFile), "fragile");
  reopen();
  const auto damaged = journal_->read({.name = "b"}, 0);
  EXPECT_EQ(damaged.error().code, Code::corrupt_data);
  EXPECT_THAT(damaged.error().message, HasSubstr("position 2"));
  EXPECT_THAT(texts({.name = "a"}), ElementsAre("sound"));
}

}  // namespace
}  // namespace respool
