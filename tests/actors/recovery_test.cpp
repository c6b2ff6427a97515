#include <random>

#include "graph/nodes/model.h"
#include "graph/nodes/tools.h"
#include "persistence/lmdb_journal.h"
#include "tests/actors/engine_fixture.h"

namespace respool {
namespace {

using testing::HasSubstr;

class Recovery : public EngineTest {
 protected:
  /// Stops the engine and returns the thread's records.
  std::vector<Record> stop_and_read() {
    engine_.reset();
    const auto folder = must(DataFolder::open(folder_.path()));
    return must(must(open_lmdb_journal(*folder))->read({.name = "t"}, 0));
  }

  /// Leaves the folder as a crash just after the last of `records` would have.
  void keep_only(std::span<const Record> records) {
    engine_.reset();
    std::filesystem::remove_all(folder_.path());
    const auto folder = must(DataFolder::open(folder_.path()));
    const auto journal = must(open_lmdb_journal(*folder));
    for (const Record& record : records)
      journal->append(record, kDueAtRestart, [](const Result<>& done) { must(done); });
  }

  void restart_and_finish() {
    restart();
    wait_until([&] { return read(GetThread())["status"] != "busy"; });
  }

  /// How many finished calls of this kind the first `records` of the thread hold.
  int recorded(std::string_view kind, std::size_t records = 1000) {
    int count = 0;
    for (const Json& record : read(ReadRecords{.limit = records})) {
      for (const Json& event : record["events"]) {
        count += event["type"] == "effect_recorded" && event["key"]["kind"] == kind &&
                 !event["effect"]["result"].is_null();
      }
    }
    return count;
  }

  Json steps() {
    Json steps;
    for (const Json& checkpoint : history())
      steps.push_back({checkpoint["values"], checkpoint["next"], checkpoint["metadata"]["step"]});
    return steps;
  }

  void add_counting_tool(const std::string& name, bool idempotent) {
    options_.functions[name] = {{.parameters = Json::object(), .idempotent = idempotent},
                                [this](const Json& arguments, const std::string& key) {
                                  const std::scoped_lock lock(mutex_);
                                  keys_.push_back(key);
                                  return "result of " + to_text(arguments);
                                }};
  }

  std::mutex mutex_;
  std::vector<std::string> keys_;  // of the tool calls made
};

GraphBuilder graph_of_many_parts() {
  const auto chats = [](const State& /*state*/, Runtime& runtime) {
    return logged(runtime.chat({.system = "Hello"})["type"]);
  };
  const auto looks_up = [](const State& state, Runtime& runtime) {
    return logged(*runtime.call_tools({{"look", state.to_json()}})[0]);
  };
  const auto fails_once = [](const State& /*state*/, Runtime& runtime) {
    if (runtime.attempt() == 1) throw std::runtime_error("not yet");
    return logged(runtime.remaining_steps());
  };
  const auto fan_out = [](const State& /*state*/) {
    return Destinations{send("look", 1), send("look", 2), "inner"};
  };
  const auto loops = [](const State& state) { return state.list("log").size() < 10 ? "chat" : kEnd; };
  const Graph inner = must(logging_graph("inner")
                               .node("chat", chats)
                               .node("then", says("then"))
                               .edge(kStart, "chat")
                               .edge("chat", "then")
                               .compile());
  return logging_graph()
      .node("chat", chats)
      .node("look", looks_up)
      .subgraph("inner", inner)
      .node("join", fails_once, {.retry = RetryPolicy{.initial_interval = Duration(1), .jitter = false}})
      .node("last", says("last"), {.defer = true})
      .edge(kStart, "chat")
      .edge("chat", "last")
      .conditional_edge("chat", fan_out)
      .barrier({"look", "inner"}, "join")
      .conditional_edge("last", loops);
}

TEST_F(Recovery, ARunStoppedAtEachOfItsCommitsEndsTheSameAndRepeatsNoRecordedCall) {
  use_simulated_model();
  add_counting_tool("look", true);
  deploy(graph_of_many_parts());
  start();
  const Json unbroken = steps();
  const int tool_calls = recorded("tool");
  const int model_calls = recorded("model");
  const auto records = stop_and_read();
  ASSERT_GT(records.size(), 10U);

  for (std::size_t kept = 1; kept <= records.size(); ++kept) {
    SCOPED_TRACE(kept);
    keep_only(std::span(records).first(kept));
    keys_.clear();
    const std::size_t asked_before = simulator_->calls();
    restart_and_finish();
    EXPECT_EQ(steps(), unbroken);
    EXPECT_EQ(keys_.size(), tool_calls - recorded("tool", kept));
    EXPECT_EQ(simulator_->calls() - asked_before, model_calls - recorded("model", kept));
  }
}

// G3
TEST_F(Recovery, OnlyTheUnfinishedOfTwoTasksRunsAgain) {
  std::atomic<int> slow_calls = 0;
  const auto slow = [&](const State& /*state*/, Runtime& runtime) {
    if (++slow_calls == 1) wait_until([&] { return runtime.cancelled(); });
    return logged("slow");
  };
  const auto fast = [this](const State& /*state*/) { return logged(++calls_); };
  deploy(logging_graph().node("fast", fast).node("slow", slow).edge(kStart, "fast").edge(kStart, "slow"));
  start_in_background();
  wait_until([&] { return slow_calls == 1 && state()["next"] == R"(["slow"])"_j; });
  restart_and_finish();
  EXPECT_EQ(state()["values"]["log"], R"([1, "slow"])"_j);
  EXPECT_EQ(slow_calls, 2);
}

// G6
TEST_F(Recovery, ACutOffToolCallIsRepeatedOnlyIfIdempotentAndAlwaysHasOneResult) {
  use_simulated_model();
  const Json input = R"({"messages": [{"type": "ai", "content": "", "tool_calls": [
      {"id": "c1", "name": "act", "args": {"n": 1}}, {"id": "c2", "name": "act", "args": {"n": 2}}]}]})"_j;
  for (const bool idempotent : {false, true}) {
    keep_only({});
    keys_.clear();
    add_counting_tool("act", idempotent);
    options_.workers = 1;  // so that c1 finishes first
    deploy(GraphBuilder("g")
               .channel("messages", Reducer::messages)
               .node("tools", tools_node({"act"}), {.quick = true})
               .node("model", model_node({}), {.quick = true})
               .edge(kStart, "tools")
               .edge("tools", "model"));
    run({.input = input});
    std::size_t kept = 1;
    while (recorded("tool", kept) == 0) ++kept;
    ASSERT_EQ(recorded("tool", kept), 1);
    const auto records = stop_and_read();
    keep_only(std::span(records).first(kept));
    restart();

    const Json messages = run({.input = {{"messages", "Still there?"}}})["messages"];
    ASSERT_EQ(messages.size(), 6U);
    EXPECT_EQ(messages[1]["content"], R"(result of {"n":1})");
    EXPECT_EQ(messages[2]["tool_call_id"], "c2");
    EXPECT_THAT(messages[2]["content"], HasSubstr(idempotent ? R"(result of {"n":2})" : "interrupted"));
    ASSERT_EQ(keys_.size(), idempotent ? 3U : 2U);
    EXPECT_EQ(keys_.back(), keys_[1]);
  }
}

TEST_F(Recovery, ASideEffectThatACrashCutOffIsNotRunAgain) {
  const auto acts = [this](const State& /*state*/, Runtime& runtime) {
    return logged(runtime.once([this] { return Json(++calls_); }));
  };
  deploy(logging_graph().node("act", acts, {.quick = true}).edge(kStart, "act"));
  start();
  const auto records = stop_and_read();
  keep_only(std::span(records).first(1));
  restart_and_finish();
  EXPECT_THAT(state()["tasks"][0]["error"], HasSubstr("may or may not have taken effect"));
  EXPECT_FALSE(try_run({}));
  EXPECT_EQ(calls_, 1);
}

TEST_F(Recovery, EveryCheckpointReadsBackWhateverMixOfSnapshotsForksAndRestarts) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): the same run each time
  deploy(logging_graph()
             .node("n", says("an answer that is the same each time"), {.quick = true})
             .edge(kStart, "n"));
  std::vector<std::pair<CheckpointId, Json>> tips;
  for (int turn = 0; turn < 150; ++turn) {
    const bool forks = !tips.empty() && random() % 8 == 0;
    const auto [from, before] = tips.empty() ? std::pair(CheckpointId(), Json::array())
                                             : tips[forks ? random() % tips.size() : tips.size() - 1];
    const std::string text = std::to_string(random() % 40) + std::string(8000, 'x');
    Json expected = before;
    expected.insert(expected.end(), {text, "an answer that is the same each time"});
    ASSERT_TRUE(run({.input = logged(text), .from = forks ? from : CheckpointId()})["log"] == expected)
        << turn;
    tips.emplace_back(CheckpointId{state()["checkpoint_id"]}, expected);
    if (random() % 6 == 0) restart();
  }
  restart();
  for (const auto& [id, log] : tips) ASSERT_TRUE(read(GetState{{.id = id}})["values"]["log"] == log);
}

}  // namespace
}  // namespace respool
