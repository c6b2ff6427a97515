#include <latch>
#include <mutex>

#include "tests/actors/engine_fixture.h"
#include "tests/support/forwarding_journal.h"

namespace respool {
namespace {

/// The streams that were read, in order. None is read before `may_begin`.
struct Reads {
  std::latch may_begin{1};
  std::mutex mutex;
  std::vector<std::string> names;
};

class HeldJournal final : public ForwardingJournal {
 public:
  HeldJournal(std::unique_ptr<Journal> real, Reads& reads)
      : ForwardingJournal(std::move(real)), reads_(reads) {}

  Result<std::vector<Record>> read(const StreamKey& stream, std::uint64_t after) const override {
    reads_.may_begin.wait();
    const std::scoped_lock lock(reads_.mutex);
    reads_.names.push_back(stream.name);
    return ForwardingJournal::read(stream, after);
  }

 private:
  Reads& reads_;
};

class Floods : public EngineTest {
 protected:
  void send_run(const std::string& user, const std::string& thread) {
    StartRun run{.graph = "g", .input = Json::object()};
    run.configurable = {{"user_id", user}};
    engine_->send(ThreadAddress{{thread}}, std::move(run), [this](const Result<RunResult>& result) {
      EXPECT_TRUE(result);
      ++calls_;
    });
  }

  Reads reads_;
};

TEST_F(Floods, AQuietUserPassesAFloodOnThreadsThatAreNotInMemory) {
  const int flood = 500 * static_cast<int>(std::thread::hardware_concurrency());
  options_.requests_per_subject = options_.requests_in_all = 4UL * flood;
  options_.wrap_journal = [this](std::unique_ptr<Journal> own) {
    return std::make_unique<HeldJournal>(std::move(own), reads_);
  };
  deploy(logging_graph().node("a", says("a")).edge(kStart, "a"));

  for (int i = 0; i < flood; ++i) send_run("flood", std::to_string(i));
  send_run("quiet", "quiet");
  reads_.may_begin.count_down();

  wait_until([&] { return calls_ == flood + 1; });
  const std::scoped_lock lock(reads_.mutex);
  EXPECT_LT(std::ranges::find(reads_.names, "quiet") - reads_.names.begin(), flood / 4);
}

}  // namespace
}  // namespace respool
