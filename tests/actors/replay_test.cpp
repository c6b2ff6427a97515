#include "graph/replay/replay.h"

#include "graph/replay/export_file.h"
#include "tests/actors/engine_fixture.h"

namespace respool {
namespace {

class ReplayTest : public EngineTest {
 protected:
  /// Replays the thread "t" from its export, as a debugging program would.
  ReplayReport replay_on(const GraphBuilder& graph) {
    const Recording recording = must(read_export(write_export(must(engine_->replays().read({thread_.id})))));
    GraphSet graphs;
    graphs.add(must(graph.compile()));
    return must(Replay(recording, graphs).finish());
  }

  Json fork(ForkOptions options) {
    options.run = {read(ListRuns()).back()["run_id"]};
    return from_text(must(wait_for<JsonText>([&](Callback<JsonText> done) {
      engine_->replays().fork({thread_.id}, std::move(options), {}, std::move(done));
    })));
  }

  template <class Function>
  static GraphBuilder between_two_nodes(Function middle, NodeOptions options = {}) {
    return logging_graph()
        .node("first", says("first"))
        .node("middle", middle, std::move(options))
        .node("last", says("last"))
        .edge(kStart, "first")
        .edge("first", "middle")
        .edge("middle", "last");
  }
};

TEST_F(ReplayTest, ANodeThatReadsTheClockBehindTheRuntimesBackIsReportedAtItsStep) {
  const auto honest = between_two_nodes([](const State& /*state*/, Runtime& runtime) {
    return logged({iso_time(runtime.now()), runtime.new_id()});
  });
  const auto sly = between_two_nodes([](const State& /*state*/) { return logged(iso_time(system_time())); });
  deploy(honest);
  start();
  EXPECT_EQ(replay_on(honest).verdict(), Verdict::identical);

  must(engine_->ask(thread_, DeleteThread()));
  deploy(sly);
  start();
  const ReplayReport report = replay_on(sly);
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings[0].step, 2);
  EXPECT_EQ(report.findings[0].node, "middle");
  EXPECT_EQ(report.findings[0].aspect, Aspect::writes);
}

TEST_F(ReplayTest, StepRunsEachNodeOnceOnTheCallersThread) {
  std::thread::id ran_on;
  const auto graph = between_two_nodes([&](const State& /*state*/, Runtime& runtime) {
    ++calls_;
    ran_on = std::this_thread::get_id();
    runtime.store(PutItem{.at = {{"notes"}, "k"}, .value = {{"n", 1}}});
    return logged(runtime.get_item({"notes"}, "k"));
  });
  deploy(graph);
  start();
  const Recording recording = must(engine_->replays().read({thread_.id}));
  engine_.reset();
  calls_ = 0;
  GraphSet graphs;
  graphs.add(must(graph.compile()));

  Replay replay(recording, graphs);
  ASSERT_TRUE(replay.step() && replay.step());
  EXPECT_EQ(calls_, 0);
  ASSERT_TRUE(replay.step());
  EXPECT_EQ(calls_, 1);
  EXPECT_EQ(ran_on, std::this_thread::get_id());
  EXPECT_EQ(to_json(replay.thread().latest()->values), R"({"log": ["first", {"n": 1}]})"_j);
  EXPECT_EQ(must(replay.finish()).verdict(), Verdict::identical);
}

TEST_F(ReplayTest, RetriesReplayAndAMendedFailureIsReported) {
  const NodeOptions retries{.retry = RetryPolicy{.initial_interval = Duration(1), .jitter = false}};
  const auto flaky = between_two_nodes(
      [](const State& /*state*/, Runtime& runtime) {
        if (runtime.attempt() < 3) throw std::runtime_error("not yet");
        return logged("done");
      },
      retries);
  deploy(flaky);
  start();

  EXPECT_EQ(replay_on(flaky).verdict(), Verdict::identical);
  const ReplayReport mended = replay_on(between_two_nodes(says("done"), retries));
  ASSERT_EQ(mended.findings.size(), 1);
  EXPECT_EQ(mended.findings[0].changes[0]["after"], "finishes");
}

TEST_F(ReplayTest, AChangeInASubgraphIsReportedThere) {
  const auto around = [](const std::string& said) {
    const Graph inner = must(logging_graph("inner").node("deep", says(said)).edge(kStart, "deep").compile());
    return logging_graph().subgraph("outer", inner).edge(kStart, "outer");
  };
  deploy(around("old"));
  start();

  const ReplayReport report = replay_on(around("new"));
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings[0].node, "deep");
  EXPECT_THAT(report.findings[0].from.ns, testing::StartsWith("outer:"));
}

TEST_F(ReplayTest, AnActionIsRepeatedOnlyByAForkThatIsAllowedTo) {
  const auto graph = between_two_nodes([&](const State& /*state*/, Runtime& runtime) {
    return logged(runtime.once([&] { return Json(++calls_); }));
  });
  deploy(graph);
  start();

  EXPECT_EQ(replay_on(graph).verdict(), Verdict::identical);
  EXPECT_EQ(fork({})["values"]["log"], R"(["first", 1, "last"])"_j);
  EXPECT_EQ(calls_, 1);
  EXPECT_EQ(fork({.allowed = {"middle"}})["values"]["log"], R"(["first", 2, "last"])"_j);
  EXPECT_EQ(state()["values"]["log"], R"(["first", 1, "last"])"_j);
}

}  // namespace
}  // namespace respool
