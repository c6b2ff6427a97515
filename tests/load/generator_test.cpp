#include "load/generator.h"

#include <fstream>
#include <map>
#include <set>

#include <gmock/gmock.h>
#include <unistd.h>

#include "http/server.h"
#include "load/audit.h"
#include "load/text.h"

namespace respool::load {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Runs the generator against a stand-in for the run and state routes, whose faults a test chooses.
class GeneratorTest : public testing::Test {
 protected:
  enum class Fault { none, forget, store_twice, refuse, fail_run, go_silent };

  ~GeneratorTest() override { std::filesystem::remove(file); }

  /// `fault` strikes the third request, and `go_silent` every later one too.
  Report run(const Workload& workload, const LoadOptions& options, Fault fault = Fault::none) {
    const auto handle = [&](const http::Request& request, const http::ResponderPtr& responder) {
      ++requests;
      if (fault == Fault::go_silent && requests >= 3) return unanswered_.push_back(responder);
      if (request.method == "GET") return send_state(request.path[1], *responder);
      take_turn(request, *responder, requests == 3 ? fault : Fault::none);
    };
    const auto server = http::Server::start({.handle = handle}).value();
    const auto patience = std::chrono::milliseconds(fault == Fault::go_silent ? 1000 : 60'000);
    const auto client = http::Client::open({.url = server->url(), .patience = patience}).value();
    return run_load(*client, workload, options).value();
  }

  Result<Workload> read(std::string_view content) {
    std::ofstream(file) << content;
    return read_conversations(file);
  }

  const std::filesystem::path file = testing::TempDir() + "respool-load-" + std::to_string(getpid());
  std::map<std::string, Json> threads;
  std::set<std::string> users;
  int requests = 0;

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
  const Report report = run(generated_workload(5, 7, 50), {.turns_per_thread = 3});
  EXPECT_EQ(report.errors + report.lost, 0);
  EXPECT_EQ(report.turns, 35);
  EXPECT_EQ(users.size(), 5);
  EXPECT_EQ(threads.size(), 15);
  EXPECT_EQ(requests, 35 + 15);
  EXPECT_GT(parse_json(report.to_json()).value().at("turns_per_second"), 0);
}

TEST_F(GeneratorTest, NoticesAForgottenTurn) {
  EXPECT_EQ(run(generated_workload(2, 5, 50), {}, Fault::forget).lost, 1);
}

TEST_F(GeneratorTest, NoticesADoubledTurn) {
  EXPECT_EQ(run(generated_workload(2, 5, 50), {.stream_mode = "updates"}, Fault::store_twice).lost, 1);
}

TEST_F(GeneratorTest, ARefusalIsAnErrorButNoLoss) {
  const Report report = run(generated_workload(1, 5, 50), {}, Fault::refuse);
  EXPECT_THAT((std::array{report.turns, report.errors, report.lost}), ElementsAre(4, 1, 0));
  EXPECT_EQ(report.first_error, "busy");
}

TEST_F(GeneratorTest, AFailureAfterStatus200IsAnError) {
  for (const char* mode : {"", "values"}) {
    requests = 0;
    const Report report = run(generated_workload(1, 5, 50), {.stream_mode = mode}, Fault::fail_run);
    EXPECT_THAT((std::array{report.turns, report.errors, report.lost}), ElementsAre(4, 1, 0));
    EXPECT_EQ(report.first_error, "node_failed: it broke");
  }
}

TEST_F(GeneratorTest, WhenTheServerIsGoneUsersStopAndTheAcknowledgementsRemain) {
  const Workload workload = generated_workload(1, 100, 50);
  const Report report = run(workload, {.acks = file}, Fault::go_silent);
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
  const auto workload = read(
      "\xEF\xBB\xBF{\"messages\": [\"\\\"__error__\\\"\", \"é\"]}\r\n\r\n"
      R"({"messages": [{"role": "assistant", "content": null}, {"role": "user", "content": "c"}]})");
  ASSERT_THAT(workload.value().turns, ElementsAre(2, 1));
  EXPECT_EQ(workload->text(1, 0), "c");
  const Report report = run(*workload, {.concurrency = 1});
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

TEST(ReportTest, PercentilesAreNearestRanks) {
  std::vector<double> milliseconds;
  for (int value = 200; value > 0; --value) milliseconds.push_back(value);
  Report report;
  report.set_latencies(milliseconds);
  EXPECT_THAT((std::array{report.p50_ms, report.p99_ms, report.max_ms}), ElementsAre(100, 198, 200));
}

TEST(TextTest, EveryMessageHasTheAskedSizeAndNoneRepeats) {
  const Workload workload = generated_workload(100, 100, 200);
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
