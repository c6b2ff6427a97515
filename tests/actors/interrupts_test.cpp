#include "tests/actors/engine_fixture.h"

namespace respool {
namespace {

using Interrupts = EngineTest;
using testing::HasSubstr;

std::map<std::string, std::string> ids_by_question(const Json& interrupts) {
  std::map<std::string, std::string> ids;
  for (const Json& interrupt : interrupts) ids[interrupt["value"]] = interrupt["id"];
  return ids;
}

// G1
TEST_F(Interrupts, ResumingOnAGraphThatLacksTheNodeIsAnErrorThatKeepsThePause) {
  const auto with_node = [](const char* name) {
    return logging_graph().node(name, asks("ok?")).edge(kStart, name);
  };
  deploy(with_node("review"));
  start();
  deploy(with_node("approve"));
  const auto refused = try_run({.resume = "yes"});
  EXPECT_EQ(refused.error().code, Code::graph_changed);
  EXPECT_THAT(refused.error().message, HasSubstr("\"review\""));
  EXPECT_EQ(read(GetThread())["status"], "interrupted");
  deploy(with_node("review"));
  EXPECT_EQ(run({.resume = "yes"})["log"], R"([["ok?", "yes"]])"_j);
}

// G1
TEST_F(Interrupts, AStaticPauseIsPassedAfterAnUnusedChannelIsRemoved) {
  const auto graph = logging_graph().node("act", says("acted")).edge(kStart, "act").interrupt_before({"act"});
  deploy(GraphBuilder(graph).channel("unused"));
  EXPECT_EQ(run({.input = {{"unused", 1}}})["log"], Json::array());
  deploy(graph);
  EXPECT_EQ(run({}), R"({"log": ["acted"]})"_j);
}

TEST_F(Interrupts, AFinishedSiblingThatWentToANodeSinceRemovedIsAnError) {
  const auto goes = [](const State& /*state*/) { return Command{.go_to = {"x"}}; };
  const auto graph = logging_graph().node("a", goes).node("b", asks("?")).edge(kStart, "a").edge(kStart, "b");
  deploy(GraphBuilder(graph).node("x", says("x")));
  start();
  deploy(graph);
  EXPECT_EQ(try_run({.resume = "yes"}).error().code, Code::graph_changed);
  deploy(GraphBuilder(graph).node("x", says("x")));
  EXPECT_EQ(run({})["log"], R"([["?", "yes"], "x"])"_j);
}

TEST_F(Interrupts, AnAnswerAtAStaticPauseIsRefusedAndNeverTakenAsApproval) {
  deploy(logging_graph().node("pay", says("paid")).edge(kStart, "pay").interrupt_before({"pay"}));
  start();
  EXPECT_EQ(try_run({.resume = false}).error().code, Code::invalid_argument);
  read(UpdateState{logged("edited")});
  EXPECT_EQ(try_run({.resume = false}).error().code, Code::invalid_argument);
  EXPECT_EQ(state()["next"], R"(["pay"])"_j);
}

TEST_F(Interrupts, AQuestionCanBeAnsweredAfterTheStateIsEdited) {
  deploy(logging_graph().node("ask", asks("?")).edge(kStart, "ask"));
  start();
  read(UpdateState{logged(std::string(100'000, 'x'))});  // large, so that a snapshot is taken
  restart();
  EXPECT_EQ(run({.resume = "yes"})["log"][1], R"(["?", "yes"])"_j);
}

// G2
TEST_F(Interrupts, ParallelQuestionsAreAnsweredOneByOneById) {
  GraphBuilder graph = logging_graph();
  for (const std::string name : {"A", "B", "C"}) graph.node(name, asks(name + "?")).edge(kStart, name);
  deploy(graph);
  auto ids = ids_by_question(start()["__interrupt__"]);
  EXPECT_EQ(std::set({ids["A?"], ids["B?"], ids["C?"]}).size(), 3U);
  EXPECT_THAT(try_run({.resume = "whose?"}).error().message, HasSubstr("by interrupt id"));

  run({.resume = {{ids["B?"], "b"}}});
  ids.erase("B?");
  restart();
  EXPECT_EQ(ids_by_question(state()["interrupts"]), ids);
  EXPECT_EQ(run({.resume = {{ids["A?"], "a"}, {ids["C?"], "c"}}}),
            R"({"log": [["A?", "a"], ["B?", "b"], ["C?", "c"]]})"_j);
}

// G3
TEST_F(Interrupts, ASideEffectInASubgraphRunsOnceAcrossAPauseAndARestart) {
  const auto count_then_ask = [this](const State& /*state*/, Runtime& runtime) {
    const Json count = runtime.once([this] { return Json(++calls_); });
    return logged({count, runtime.interrupt("go on?")});
  };
  const Graph inner =
      must(logging_graph("inner").node("count", count_then_ask).edge(kStart, "count").compile());
  deploy(logging_graph().subgraph("inner", inner).edge(kStart, "inner"));
  start();
  restart();
  EXPECT_EQ(run({.resume = "yes"})["log"], R"([[1, "yes"]])"_j);
  EXPECT_EQ(calls_, 1);
}

// G4
TEST_F(Interrupts, AnAnswerIsNotUsedTwice) {
  const auto ask_twice = [](const State& /*state*/, Runtime& runtime) {
    const Json colour = runtime.interrupt("colour?");
    return logged({colour, runtime.interrupt("size?")});
  };
  deploy(logging_graph().node("ask", ask_twice).edge(kStart, "ask"));
  const std::string first_id = start()["__interrupt__"][0]["id"];
  run({.resume = "red"});
  EXPECT_EQ(run({})["__interrupt__"][0]["value"], "size?");
  EXPECT_EQ(state()["next"], R"(["ask"])"_j);
  EXPECT_FALSE(try_run({.resume = {{first_id, "red"}}}));
  EXPECT_EQ(run({.resume = "large"})["log"], R"([["red", "large"]])"_j);
}

// G5
TEST_F(Interrupts, FalsyAnswersArriveAsGivenAndAnUnknownIdKeepsThePause) {
  deploy(logging_graph().node("ask", asks("?")).edge(kStart, "ask"));
  for (const Json& answer : R"([false, 0, "", {}])"_j) {
    start(to_text(answer));
    EXPECT_EQ(to_text(run({.resume = answer}, to_text(answer))["log"][0][1]), to_text(answer));
  }
  start();
  EXPECT_EQ(try_run({.resume = {{std::string(32, 'a'), "yes"}}}).error().code, Code::invalid_argument);
  EXPECT_EQ(state()["interrupts"].size(), 1U);
}

TEST_F(Interrupts, AnOldQuestionCanBeAnsweredAnewOnAFork) {
  deploy(logging_graph().node("ask", asks("?")).edge(kStart, "ask"));
  start();
  const CheckpointId paused{state()["checkpoint_id"]};
  run({.resume = "first"});
  const CheckpointId first_tip{state()["checkpoint_id"]};
  EXPECT_EQ(run({.resume = "second", .from = paused})["log"], R"([["?", "second"]])"_j);
  EXPECT_EQ(read(GetState{{.id = first_tip}})["values"]["log"], R"([["?", "first"]])"_j);
}

TEST_F(Interrupts, APausedThreadHoldsNoActor) {
  options_.memory_budget_bytes = 0;
  deploy(logging_graph().node("ask", asks("?")).edge(kStart, "ask"));
  start();
  wait_until([&] { return engine_->stats().live_actors == 0; });
  EXPECT_EQ(engine_->stats().resident_bytes, 0U);
  EXPECT_EQ(run({.resume = "yes"})["log"], R"([["?", "yes"]])"_j);
}

}  // namespace
}  // namespace respool
