#include "load/generator.h"

#include <fstream>
#include <map>
#include <set>

#include <gmock/gmock.h>
#include <unistd.h>

#include "http/server.h"
#include "load/checks/audit.h"
#include "load/results/histogram.h"
#include "load/text.h"

namespace respool::load {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Runs the generator against a stand-in for the run and state routes, whose faults a test chooses.
class GeneratorTest : public testing::Test {
 protected:
  enum class Fault { none, forget, store_twice, refuse, fail_run, go_silent };

  ~GeneratorTest() override { std::filesystem::remove(file); }

  /// `fault` strikes the third request, and `go_silent` every later one too.
  Report run(std::string_view scenario, Fault fault = Fault::none) {
    const auto handle = [&](const http::Request& request, const http::ResponderPtr& responder) {
      if (request.path[0] == "metrics") return responder->respond({.status = 404});
      ++requests;
      if (fault == Fault::go_silent && requests >= 3) return unanswered_.push_back(responder);
      if (request.method == "GET") return send_state(request.path[1], *responder);
      take_turn(request, *responder, requests == 3 ? fault : Fault::none);
    };
    const auto server = http::Server::start({.handle = handle}).value();
    const auto patience = std::chrono::milliseconds(fault == Fault::go_silent ? 1000 : 60'000);
    const auto client = http::Client::open({.url = server->url(), .patience = patience}).value();
    return run_load(*client, read_scenario(Fields(parse_json(scenario).value())).value(), workload, options)
        .value();
  }

  Result<std::vector<Conversation>> read(std::string_view content) {
    std::ofstream(file) << content;
    return read_conversations(file);
  }

  const std::filesystem::path file = testing::TempDir() + "respool-load-" + std::to_string(getpid());
  std::map<std::string, Json> threads;
  std::set<std::string> users;
  int requests = 0;
  Workload workload;
  LoadOptions options{.keeps_data = true};

 private:
  void send_state(const std::string& thread, http::Responder& responder) {
    responder.respond({.body = to_text({{"values", {{"messages", threads[thread]}}}})});
  }

  void take_turn(const http::Request& request, http::Responder& responder, Fault fault) {
    if (fault == Fault::refuse)
      return responder.respond(http::error_response(429, {Code::overloaded, "busy"}));
    const Json body = parse_json(request.body).value();
    users.insert(body.at("config").at("configurable").at("user_id"));
    const Json message = {{"type", "human"},
                          {"content", body.at("input").at("messages").at(0).at("content")}};
    if (fault != Fault::forget) threads[request.path[1]].push_back(message);
    if (fault == Fault::store_twice) threads[request.path[1]].push_back(message);

    const Json failure = {{"error", "node_failed"}, {"message", "it broke"}};
    const bool fails = fault == Fault::fail_run;
    if (request.path[3] == "wait") {
      return responder.respond({.body = to_text(fails ? Json{{"__error__", failure}} : message)});
    }
    responder.begin_events({});
    responder.send_event("metadata", "{}");
    responder.send_event(fails ? "error" : text_member(body, "stream_mode"),
                         to_text(fails ? failure : message));
  }

  std::vector<http::ResponderPtr> unanswered_;
};

TEST_F(GeneratorTest, EachUserPlaysItsTurnsOnThreadsOfItsOwn) {
  const Report report = run(R"({"users": 5, "turns": 7, "turns_per_thread": 3})");
  EXPECT_EQ(report.errors + report.lost, 0);
  EXPECT_EQ(report.turns, 35);
  EXPECT_EQ(users.size(), 5);
  EXPECT_EQ(threads.size(), 15);
  EXPECT_EQ(requests, 35 + 15);
  EXPECT_GT(parse_json(report.to_json()).value().at("turns_per_second"), 0);
}

TEST_F(GeneratorTest, NoticesAForgottenTurn) {
  EXPECT_EQ(run(R"({"users": 2, "turns": 5})", Fault::forget).lost, 1);
}

TEST_F(GeneratorTest, NoticesADoubledTurn) {
  EXPECT_EQ(run(R"({"users": 2, "turns": 5, "stream": "updates"})", Fault::store_twice).lost, 1);
}

TEST_F(GeneratorTest, ARefusalIsAnErrorButNoLoss) {
  const Report report = run(R"({"users": 1, "turns": 5})", Fault::refuse);
  EXPECT_THAT((std::array{report.turns, report.errors, report.lost}), ElementsAre(4, 1, 0));
  EXPECT_EQ(report.first_error, "busy");
}

TEST_F(GeneratorTest, AFailureAfterStatus200IsAnError) {
  for (const char* scenario :
       {R"({"users": 1, "turns": 5})", R"({"users": 1, "turns": 5, "stream": "values"})"}) {
    requests = 0;
    const Report report = run(scenario, Fault::fail_run);
    EXPECT_THAT((std::array{report.turns, report.errors, report.lost}), ElementsAre(4, 1, 0));
    EXPECT_EQ(report.first_error, "node_failed: it broke");
  }
}

TEST_F(GeneratorTest, WhenTheServerIsGoneUsersStopAndTheAcknowledgementsRemain) {
  options.acks = file;
  const Report report = run(R"({"users": 1, "turns": 100})", Fault::go_silent);
  EXPECT_THAT((std::array{report.turns, report.errors, report.unchecked}), ElementsAre(2, 2, 2));

  std::ifstream lines(file);
  std::size_t turn = 0;
  for (std::string line; std::getline(lines, line); ++turn) {
    const Json expected = {
        {"thread_id", threads.begin()->first}, {"turn", turn + 1}, {"text", workload.text(0, turn)}};
    EXPECT_TRUE(contains(parse_json(line).value(), expected)) << line;
  }
  EXPECT_EQ(turn, 2);
}

TEST_F(GeneratorTest, PlaysTheUserMessagesOfAFileAsPeopleSaveIt) {
  workload.conversations =
      read(
          "\xEF\xBB\xBF{\"messages\": [\"\\\"__error__\\\"\", \"é\"]}\r\n\r\n"
          R"({"messages": [{"role": "assistant", "content": null}, {"role": "user", "content": "c"}]})")
          .value();
  EXPECT_EQ(workload.text(1, 0), "c");
  const Report report = run(R"({"users": 1})");
  EXPECT_THAT((std::array{report.turns, report.users, report.errors, report.lost}), ElementsAre(3, 2, 0, 0));
}

TEST_F(GeneratorTest, ABadFileIsReportedWithItsLine) {
  EXPECT_THAT(read_conversations(file).error().message, HasSubstr("No such file"));
  EXPECT_THAT(read("\n").error().message, HasSubstr("no message"));
  for (const std::string line : {"{", "[]", R"({"messages": [1]})", R"({"messages": [{"role": "user"}]})"}) {
    EXPECT_THAT(read("{\"messages\": [\"a\"]}\n\n" + line).error().message, HasSubstr(":3: ")) << line;
  }
}

TEST(CountLostTest, CountsEachTurnThatIsMissingDoubledOrMoved) {
  const std::vector<SentTurn> sent = {{"a"}, {"b"}, {"maybe", false}, {"a"}, {"c"}};
  EXPECT_EQ(count_lost(sent, {"a", "b", "maybe", "a", "c"}), 0);
  EXPECT_EQ(count_lost(sent, {"a", "b", "a", "c"}), 0);
  EXPECT_EQ(count_lost(sent, {"a", "b", "c"}), 1);
  EXPECT_EQ(count_lost(sent, {"a", "b", "b", "a", "c"}), 1);
  EXPECT_EQ(count_lost(sent, {"c", "a", "b", "a"}), 1);
  EXPECT_EQ(count_lost(sent, {}), 4);
}

TEST_F(GeneratorTest, AFixedRateStartsItsTurnsOnTimeAndARampHalvesThem) {
  EXPECT_EQ(run(R"({"rate": 100, "duration": 0.4})").turns, 40);
  const Report report = run(R"({"rate": 100, "duration": 0.4, "ramp": 0.4, "users": 3})");
  EXPECT_THAT((std::array{report.turns, report.users, report.lost}), ElementsAre(20, 3, 0));
  EXPECT_GE(report.seconds, 0.38);
}

TEST_F(GeneratorTest, UsersThinkBetweenTurns) {
  EXPECT_GE(run(R"({"users": 2, "turns": 5, "think": 0.1})").seconds, 4 * 0.05);
}

TEST_F(GeneratorTest, TheMixFollowsItsWeights) {
  const Report report =
      run(R"({"users": 4, "turns": 100, "mix": [{"action": "chat", "weight": 3}, {"action": "stream"}]})");
  EXPECT_NEAR(static_cast<double>(report.activities.at(0).turns), 300, 30);
  EXPECT_EQ(report.activities.at(0).turns + report.activities.at(1).turns, 400);
  EXPECT_EQ(report.first_token.count, report.activities.at(1).turns);
}

TEST_F(GeneratorTest, ThresholdsDecideWhetherItPassed) {
  EXPECT_THAT(run(R"({"users": 1, "turns": 5, "max_error_rate": 0.2})", Fault::refuse).failures, IsEmpty());
  EXPECT_THAT(
      run(R"({"users": 1, "turns": 5, "max_p99_ms": 0.001, "min_rate": 1e7, "max_first_token_ms": 1})")
          .failures,
      ElementsAre(HasSubstr("p99 latency"), HasSubstr("no token came"), HasSubstr("the rate was")));
}

TEST(HistogramTest, PercentilesAreNearestRanksToAThousandth) {
  Histogram histogram;
  for (int value = 200; value >= 1; --value) histogram.add(value);
  const Percentiles times = histogram.percentiles();
  EXPECT_NEAR(times.p50, 100.05, 0.051);
  EXPECT_NEAR(times.p99, 198.1, 0.101);
  EXPECT_THAT((std::array{times.mean, times.max}), ElementsAre(100.5, 200));
}

TEST(TextTest, EveryMessageHasTheAskedSizeAndNoneRepeats) {
  const Workload workload = {};
  std::set<std::string> texts;
  for (std::size_t index = 0; index < 10'000; ++index) {
    const std::string text = workload.text(index / 100, index % 100);
    ASSERT_EQ(text.size(), 200);
    texts.insert(text);
  }
  EXPECT_EQ(texts.size(), 10'000);
  EXPECT_EQ(generate_text(7, 200), generate_text(7, 200));
}

}  // namespace
}  // namespace respool::load
