#include <barrier>
#include <mutex>

#include "graph/stream/follower.h"
#include "tests/actors/engine_fixture.h"

namespace respool {
namespace {

using namespace std::chrono_literals;
using Runs = EngineTest;
using testing::ElementsAre;
using testing::HasSubstr;

Json until_cancelled(const State& /*state*/, Runtime& runtime) {
  wait_until([&] { return runtime.cancelled(); });
  return logged("too late");
}

// T10
TEST_F(Runs, SiblingsRunInParallelAndTheirWritesApplyByNameWhateverFinishesFirst) {
  GraphBuilder graph = logging_graph();
  std::barrier all_running(5);
  for (int i = 1; i <= 5; ++i) {
    const std::string name = "n" + std::to_string(i);
    const auto last_first = [&, i, name](const State& /*state*/) {
      all_running.arrive_and_wait();
      wait_until([&] { return state()["values"]["log"].size() == 5U - i; });
      return logged(name);
    };
    graph.node(name, last_first).edge(kStart, name);
  }
  deploy(graph);
  const Json in_order = R"(["n1", "n2", "n3", "n4", "n5"])"_j;
  EXPECT_EQ(start()["log"], in_order);
  restart();
  EXPECT_EQ(state()["values"]["log"], in_order);
}

// T9
TEST_F(Runs, ASecretReachesTheNodeAndNothingElse) {
  use_simulated_model();
  std::string received;
  const auto careless = [&](const State& /*state*/, Runtime& runtime) -> Json {
    received = runtime.config()["api_key"];
    const Blob message = blob_of({{"type", "human"}, {"content", "my key is " + received}});
    runtime.chat({.system = "Use " + received, .messages = List({&message, 1})});
    throw std::runtime_error("the service refused " + received);
  };
  deploy(logging_graph().node("careless", careless).edge(kStart, "careless"));
  const auto failed = try_run(
      {.input = Json::object(), .configurable = {{"api_key", "demo-secret-123"}, {"topic", "ferries"}}});
  EXPECT_EQ(received, "demo-secret-123");
  EXPECT_THAT(failed.error().message, HasSubstr("refused [api_key]"));
  EXPECT_EQ(read(GetHistory{.metadata = {{"topic", "ferries"}}}).size(), 2U);
  EXPECT_EQ(read(GetHistory{.metadata = {{"topic", "trains"}}}).size(), 0U);
  engine_.reset();
  EXPECT_TRUE(folder_.holds("my key is [api_key]"));
  EXPECT_FALSE(folder_.holds("demo-secret-123"));
}

TEST_F(Runs, AFailingNodeIsRetriedUpToItsLimitAndAFinishedSiblingNeverRunsAgain) {
  std::vector<std::uint32_t> attempts;
  const auto flaky = [&](const State& /*state*/, Runtime& runtime) {
    attempts.push_back(runtime.attempt());
    if (attempts.size() < 5) throw std::runtime_error("not yet");
    return logged("flaky");
  };
  const auto steady = [this](const State& /*state*/) { return logged(++calls_); };
  deploy(logging_graph()
             .node("flaky", flaky, {.retry = RetryPolicy{.initial_interval = 1ms, .jitter = false}})
             .node("steady", steady)
             .edge(kStart, "flaky")
             .edge(kStart, "steady"));
  EXPECT_THAT(try_run({.input = Json::object()}).error().message, HasSubstr("node \"flaky\": not yet"));
  EXPECT_EQ(read(GetThread())["status"], "error");
  EXPECT_EQ(state()["next"], R"(["flaky"])"_j);
  restart();
  EXPECT_EQ(run({})["log"], R"(["flaky", 1])"_j);
  EXPECT_THAT(attempts, ElementsAre(1, 2, 3, 1, 2));
}

TEST_F(Runs, ARetryOfASubgraphRunsItsFailedNodeAgain) {
  const auto flaky = [this](const State& /*state*/) {
    if (++calls_ < 3) throw std::runtime_error("not yet");
    return logged("done");
  };
  const Graph inner = must(logging_graph("inner").node("flaky", flaky).edge(kStart, "flaky").compile());
  deploy(logging_graph()
             .subgraph("inner", inner, {.retry = RetryPolicy{.initial_interval = 1ms, .jitter = false}})
             .edge(kStart, "inner"));
  EXPECT_EQ(start()["log"], R"(["done"])"_j);
}

TEST_F(Runs, AFailedToolCallIsRepeatedOnlyIfIdempotent) {
  const auto pays = [](const State& /*state*/, Runtime& runtime) {
    const auto replies = runtime.call_tools({{"pay", Json::object()}});
    if (!replies[0]) throw NodeError(replies[0].error());
    return logged(*replies[0]);
  };
  const auto fails = [this](const Json&, const std::string&) -> std::string {
    ++calls_;
    throw std::runtime_error("no receipt");
  };
  for (const bool idempotent : {false, true}) {
    calls_ = 0;
    options_.functions["pay"] = {{.parameters = Json::object(), .idempotent = idempotent}, fails};
    deploy(logging_graph()
               .node("n", pays, {.retry = RetryPolicy{.initial_interval = 1ms, .jitter = false}})
               .edge(kStart, "n"));
    EXPECT_THAT(try_run({.input = Json::object()}).error().message, HasSubstr("no receipt"));
    restart();
    EXPECT_THAT(try_run({}).error().message, HasSubstr(idempotent ? "no receipt" : "not repeated"));
    EXPECT_EQ(calls_, idempotent ? 6 : 1);
  }
}

TEST_F(Runs, AToolsArgumentsAreCheckedAndAHugeTextCannotOverflowItsPattern) {
  const Json schema = R"({"properties": {"word": {"pattern": "^[a-z]+$"}}})"_j;
  options_.functions["t"] = {{.parameters = schema},
                             [](const Json&, const std::string&) { return "called"; }};
  const auto calls = [](const State& /*state*/, Runtime& runtime) {
    const std::string huge(1'000'000, 'a');
    Json accepted;
    for (const auto& result : runtime.call_tools(
             {{"t", {{"word", "a"}, {"other", huge}}}, {"t", {{"word", "A"}}}, {"t", {{"word", huge}}}})) {
      accepted.push_back(result.has_value());
    }
    return logged(accepted);
  };
  deploy(logging_graph().node("n", calls).edge(kStart, "n"));
  EXPECT_EQ(start()["log"], "[[true, false, true]]"_j);
}

TEST_F(Runs, ABadUpdateIsNotRetried) {
  const auto misspelt = [this](const State& /*state*/) { return Json{{"lgo", ++calls_}}; };
  deploy(logging_graph().node("n", misspelt, {.retry = RetryPolicy()}).edge(kStart, "n"));
  EXPECT_THAT(try_run({.input = Json::object()}).error().message, HasSubstr("did you mean \"log\""));
  EXPECT_EQ(calls_, 1);
}

TEST_F(Runs, ATimeoutEndsOneAttemptAndItsLateResultIsIgnored) {
  const auto slow_at_first = [](const State& state, Runtime& runtime) {
    return runtime.attempt() == 1 ? until_cancelled(state, runtime) : logged("in time");
  };
  const NodeOptions options{
      .quick = false,
      .retry = RetryPolicy{.max_attempts = 50, .initial_interval = 1ms, .jitter = false},
      .timeout = 100ms};
  deploy(logging_graph().node("n", slow_at_first, options).edge(kStart, "n"));
  EXPECT_EQ(start()["log"], R"(["in time"])"_j);
}

TEST_F(Runs, ATimeoutCoversTheWaitForAModel) {
  use_simulated_model({.latency = 60s});
  const auto chats = [](const State& /*state*/, Runtime& runtime) {
    return logged(runtime.chat({.system = "Hello"}));
  };
  deploy(logging_graph().node("n", chats, {.timeout = 20ms}).edge(kStart, "n"));
  EXPECT_EQ(try_run({.input = Json::object()}).error().code, Code::timed_out);
}

TEST_F(Runs, ACachedNodeRunsOnceForOneInputAndUserUntilItExpires) {
  const auto counts = [this](const State& /*state*/) { return logged(++calls_); };
  deploy(logging_graph().node("n", counts, {.cache = CachePolicy()}).edge(kStart, "n"));
  EXPECT_EQ(start("a")["log"], R"([1])"_j);
  EXPECT_EQ(start("b")["log"], R"([1])"_j);
  EXPECT_EQ(start("a")["log"], R"([1, 2])"_j);
  EXPECT_EQ(run({.input = Json::object(), .configurable = {{"user_id", "u"}}}, "c")["log"], R"([3])"_j);

  deploy(logging_graph().node("n", counts, {.cache = CachePolicy{1us}}).edge(kStart, "n"));
  EXPECT_NE(start("d"), start("e"));
}

TEST_F(Runs, ACancelledRunCommitsNothingMoreAndTheNextOneStarts) {
  const auto waits_first = [this](const State& state, Runtime& runtime) {
    return ++calls_ == 1 ? until_cancelled(state, runtime) : logged("second");
  };
  deploy(logging_graph().node("n", waits_first).edge(kStart, "n"));
  const RunId first = start_in_background();
  const RunId second = start_in_background();
  EXPECT_EQ(try_run({.input = Json::object(), .multitask = Multitask::reject}).error().code,
            Code::thread_busy);
  wait_until([&] { return calls_ == 1; });
  must(engine_->ask(thread_, CancelRun{first}));
  EXPECT_EQ(to_json(must(engine_->ask(thread_, JoinRun{second})).values)["log"], R"(["second"])"_j);
  EXPECT_EQ(read(GetRun{first})["status"], "interrupted");
}

TEST_F(Runs, WithSyncDurabilityANodeStartsOnlyWhenTheStepBeforeIsOnDisk) {
  const auto looks = [this](const State& /*state*/) { return logged(folder_.holds("written by the first")); };
  deploy(logging_graph()
             .node("a", says("written by the first"))
             .node("b", looks, {.quick = true})
             .edge(kStart, "a")
             .edge("a", "b"));
  EXPECT_EQ(run({.input = Json::object(), .durability = Durability::sync})["log"][1], true);
}

TEST_F(Runs, WithExitDurabilityHistoryShowsOneCheckpointARun) {
  deploy(logging_graph().node("a", says("a")).node("b", says("b")).edge(kStart, "a").edge("a", "b"));
  for (int i = 0; i < 2; ++i) run({.input = Json::object(), .durability = Durability::exit});
  restart();
  const Json shown = history();
  ASSERT_EQ(shown.size(), 2U);
  EXPECT_EQ(shown[0]["metadata"]["step"], 6);
  EXPECT_EQ(shown[1]["metadata"]["step"], 2);
  EXPECT_EQ(shown[0]["parent_checkpoint"], shown[1]["checkpoint"]);
}

class Collector final : public Follower {
 public:
  using Follower::Follower;

  std::vector<Topic> topics;
  std::vector<std::string> written;

 private:
  void on_open(const RunId& /*run*/) override {}
  void on_close(const std::optional<Error>& /*error*/) override {}
  bool has_room(const std::function<void()>& /*then*/) override { return true; }
  void on_moment(const StreamMoment& moment) override {
    topics.push_back(moment.topic);
    if (moment.topic == Topic::custom) written.push_back(moment.text());
  }
};

TEST_F(Runs, AFollowerHearsOfEverythingInOrderAndOfAWriteOnce) {
  const auto reports = [](const State& /*state*/, Runtime& runtime) {
    runtime.write("before");
    runtime.once([] { return Json(); });
    runtime.write("after");
    return Json{{"messages", "hello"}};
  };
  deploy(GraphBuilder("g").channel("messages", Reducer::messages).node("n", reports).edge(kStart, "n"));
  using enum Topic;
  const auto follower = std::make_shared<Collector>(Interest{.topics = Topics::all()});
  run({.input = Json::object(), .listener = {.follower = follower}});
  EXPECT_THAT(follower->topics,
              ElementsAre(run_queued, run_began, step, checkpoint, step, checkpoint, task, custom, custom,
                          message, update, task_result, step, values, checkpoint, run_ended));
  EXPECT_THAT(follower->written, ElementsAre(R"("before")", R"("after")"));
}

TEST_F(Runs, ThreadsOfOneNameInTwoSpacesNeverMeet) {
  deploy(logging_graph().node("n", says("n")).edge(kStart, "n"));
  start();
  EXPECT_EQ(engine_->ask(ThreadAddress{{"t"}, "other"}, GetState()).error().code, Code::not_found);
  std::promise<Result<JsonText>> found;
  engine_->threads().search({.space = "other"}, {},
                            [&](Result<JsonText> threads) { found.set_value(std::move(threads)); });
  EXPECT_EQ(must(found.get_future().get()), "[]");
}

TEST_F(Runs, ASubgraphOverAConversationStoresItInLinearSpace) {
  const auto conversation = [](const char* name) {
    return GraphBuilder(name).channel("messages", Reducer::messages);
  };
  const auto answers = [](const State& /*state*/) { return Json{{"messages", "an answer"}}; };
  const Graph inner =
      must(conversation("inner").node("n", answers, {.quick = true}).edge(kStart, "n").compile());
  deploy(conversation("g").subgraph("inner", inner).edge(kStart, "inner"));
  const auto log_bytes_after_turns = [&] {
    for (int i = 0; i < 300; ++i)
      must(engine_->ask(thread_, StartRun{.graph = "g", .input = {{"messages", "a question"}}}));
    return static_cast<double>(std::filesystem::file_size(folder_.path() / "log.mdb"));
  };
  const double first_half = log_bytes_after_turns();
  EXPECT_LT(log_bytes_after_turns(), 2.1 * first_half);
}

}  // namespace
}  // namespace respool
