#include "tests/actors/engine_fixture.h"

namespace respool {
namespace {

using ActorFaults = EngineTest;

TEST_F(ActorFaults, AnExceptionFailsOneRequestAndItsRunGoesOnFromTheLog) {
  options_.pause_after_failure = std::chrono::milliseconds(1);
  options_.intercept = [this](OutsideCall call, Callback<Answer> done, const Perform& as_usual) {
    if (++calls_ == 1) throw std::runtime_error("a private text");  // on the actor's own stack
    as_usual(std::move(call), std::move(done));
  };
  const auto notes = [](const State& /*state*/, Runtime& runtime) {
    return logged(runtime.get_item({"notes"}, "missing"));
  };
  deploy(logging_graph().node("a", says("a")).node("b", notes).edge(kStart, "a").edge("a", "b"));

  const auto cut_off = try_run({.input = Json::object()});

  ASSERT_FALSE(cut_off);
  EXPECT_EQ(cut_off.error().code, Code::internal);
  EXPECT_THAT(cut_off.error().message, testing::Not(testing::HasSubstr("private")));
  wait_until([&] { return calls_ == 2; });
  EXPECT_EQ(start("other")["log"], R"(["a", null])"_j);
  wait_until([&] { return read(GetThread())["status"] == "idle"; });
  EXPECT_EQ(state()["values"]["log"], R"(["a", null])"_j);
}

}  // namespace
}  // namespace respool
