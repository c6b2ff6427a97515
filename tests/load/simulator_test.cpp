#include "load/simulator/simulator.h"

#include <map>
#include <numeric>

#include <gmock/gmock.h>

#include "http/client.h"
#include "load/simulator/schema_example.h"

namespace respool::load {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using testing::StartsWith;

Json json(std::string_view text) { return parse_json(text).value(); }

class SimulatorTest : public testing::Test {
 protected:
  void start(SimulatorOptions options) {
    simulator = Simulator::start(std::move(options)).value();
    client = http::Client::open({.url = simulator->url()}).value();
  }

  http::Call call() const { return {"POST", "/chat/completions", to_text(request)}; }

  Json answer(const char* pointer) { return client->json(call()).value().at(Json::json_pointer(pointer)); }

  /// The events before [DONE].
  std::vector<Json> stream() {
    request["stream"] = true;
    std::vector<Json> chunks;
    http::Call streamed = call();
    streamed.on_event = [&](const SseEvent& event) {
      chunks.push_back(event.data == "[DONE]" ? Json() : json(event.data));
    };
    EXPECT_EQ(client->call(streamed).value().status, 200);
    EXPECT_TRUE(chunks.at(chunks.size() - 1).is_null());
    chunks.pop_back();
    return chunks;
  }

  static std::string joined(const std::vector<Json>& chunks, const char* pointer) {
    std::string text;
    for (const Json& chunk : chunks) text += chunk.value(Json::json_pointer(pointer), "");
    return text;
  }

  std::unique_ptr<Simulator> simulator;
  std::unique_ptr<http::Client> client;
  Json request = json(R"({"model": "any", "messages": [{"role": "user", "content": "Hello"}]})");
};

TEST_F(SimulatorTest, AnswersWithLabelledTextAndUsage) {
  start({});
  const Json answer = client->json(call()).value();
  const std::string content = answer.at("/choices/0/message/content"_json_pointer);
  EXPECT_THAT(content, StartsWith("[simulated] "));
  EXPECT_EQ(content.size(), 200);
  EXPECT_EQ(answer.at("usage").at("completion_tokens"), 20);
}

TEST_F(SimulatorTest, StreamsNoFasterThanItsLatencyAndRate) {
  start({.latency = 100ms, .tokens_per_second = 100});
  request["stream_options"]["include_usage"] = true;
  const auto started = Clock::now();
  const auto chunks = stream();
  EXPECT_GE(Clock::now() - started, 290ms);
  ASSERT_EQ(chunks.size(), 22);
  EXPECT_EQ(joined(chunks, "/choices/0/delta/content").size(), 200);
  EXPECT_EQ(chunks[20].at("/choices/0/finish_reason"_json_pointer), "stop");
  EXPECT_EQ(chunks[21].at("usage").at("completion_tokens"), 20);
}

TEST_F(SimulatorTest, CallsAToolOnlyWhenForced) {
  start({});
  request["tools"] = json(R"([{"function": {"name": "first"}},
                              {"function": {"name": "second", "parameters": {"properties": {"x": {"enum": ["aéééééééé"]}}}}}])");
  EXPECT_EQ(client->json(call()).value().at("/choices/0/finish_reason"_json_pointer), "stop");

  request["tool_choice"] = "required";
  EXPECT_EQ(client->json(call()).value().at("/choices/0/message/tool_calls/0/function"_json_pointer),
            json(R"({"name": "first", "arguments": "{}"})"));

  request["tool_choice"] = json(R"({"type": "function", "function": {"name": "second"}})");
  const auto chunks = stream();
  EXPECT_EQ(joined(chunks, "/choices/0/delta/tool_calls/0/function/name"), "second");
  EXPECT_EQ(joined(chunks, "/choices/0/delta/tool_calls/0/function/arguments"), R"({"x":"aéééééééé"})");

  request["tool_choice"]["function"]["name"] = "third";
  EXPECT_EQ(client->call(call()).value().status, 400);
}

TEST_F(SimulatorTest, CallsAnOptionalToolAtItsRateButAnswersItsResultWithText) {
  start({.replies = {.tool_rate = 1}});
  request["tools"] = json(R"([{"function": {"name": "search"}}])");
  EXPECT_EQ(answer("/choices/0/message/tool_calls/0/function/name"), "search");
  request["messages"].push_back({{"role", "tool"}, {"content", "found"}});
  EXPECT_EQ(answer("/choices/0/finish_reason"), "stop");
}

TEST_F(SimulatorTest, FitsAResponseFormat) {
  start({});
  request["response_format"] = json(
      R"({"type": "json_schema", "json_schema": {"schema": {"properties": {"ok": {"type": "boolean"}}}}})");
  EXPECT_EQ(answer("/choices/0/message/content"), R"({"ok":true})");
}

TEST_F(SimulatorTest, TheFirstRuleThatHoldsAnswers) {
  start({.replies = {.script = {{.tool = "save", .is_call = true, .text = R"({"id":"{{n}}"})"},
                                {.contains = "say \"é\"", .text = "reply {{n}}"}}}});
  EXPECT_THAT(answer("/choices/0/message/content").get<std::string>(), StartsWith("[simulated] "));
  request["messages"][0]["content"] = "Please say \"é\" now";
  EXPECT_EQ(answer("/choices/0/message/content"), "reply 2");
  request["tools"] = json(R"([{"function": {"name": "save"}}])");
  EXPECT_EQ(answer("/choices/0/message/tool_calls/0/function"),
            (Json{{"name", "save"}, {"arguments", R"({"id":"3"})"}}));
}

TEST_F(SimulatorTest, FailsAtItsErrorRateAndCountsItsCalls) {
  start({.error_rate = 0.2});
  std::map<int, int> statuses;
  for (int number = 0; number < 100; ++number) ++statuses[client->call(call()).value().status];
  EXPECT_EQ(statuses, (std::map<int, int>{{200, 80}, {429, 10}, {500, 10}}));
  client->call({"POST", "/embeddings", R"({"input": [[1, 2], [3]]})"}).value();
  EXPECT_EQ(client->json({.target = "/stats"}).value(),
            json(R"({"chat_calls": 100, "failed_calls": 20, "prompt_tokens": 720, "completion_tokens": 1600,
                     "embedding_calls": 1})"));
}

TEST_F(SimulatorTest, AnswersEveryOneOfManyWaitingCalls) {
  start({.latency = 200ms});
  std::vector<std::unique_ptr<http::Session>> sessions(400);
  std::size_t answered = 0;
  for (auto& session : sessions) {
    session = client->session();
    session->send(
        call(), [&](const Result<http::Response>& response) { answered += response.value().status == 200; });
  }
  client->run();
  EXPECT_EQ(answered, sessions.size());
}

TEST_F(SimulatorTest, StopsWithoutWaitingForItsCalls) {
  start({.latency = 1h});
  client = http::Client::open({.url = simulator->url(), .patience = 100ms}).value();
  EXPECT_EQ(client->call(call()).error().code, Code::timed_out);
  simulator.reset();
  EXPECT_EQ(client->call(call()).error().code, Code::unavailable);
}

TEST(SchemaExampleTest, FitsTypesBoundsAndReferences) {
  const Json schema =
      json(R"({"type": "object", "$defs": {"Short": {"type": "string", "maxLength": 3}}, "properties": {
    "name": {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/Short"}]},
    "age": {"type": ["integer", "null"], "exclusiveMinimum": 17},
    "share": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
    "flags": {"type": "array", "items": {"type": "boolean"}, "minItems": 2}}})");
  EXPECT_EQ(example_of(schema), json(R"({"name": "sim", "age": 18, "share": 0.5, "flags": [true, true]})"));
}

TEST(SchemaExampleTest, FitsFormatsAvoidsPatternsAndVariesItsText) {
  const Json schema = json(R"({"required": ["zip"], "properties": {
    "day": {"type": "string", "format": "date"},
    "code": {"anyOf": [{"type": "string", "pattern": "^A$"}, {"type": "null"}]},
    "zip": {"type": "string", "pattern": "^[0-9]+$", "examples": ["0150"]}}})");
  EXPECT_EQ(example_of(schema), json(R"({"day": "2030-01-02", "zip": "0150"})"));
  EXPECT_NE(example_of(json(R"({"type": "string"})"), 1), example_of(json(R"({"type": "string"})"), 2));
}

TEST(SchemaExampleTest, EndsOnSchemasThatDoNot) {
  EXPECT_TRUE(example_of(json(R"({"$ref": "#"})")).is_null());
  EXPECT_LT(
      to_text(example_of(json(R"({"type": "array", "minItems": 1e18, "items": {"$ref": "#"}})"))).size(),
      100'000);
  EXPECT_EQ(to_text(example_of(json(R"({"properties": {"next": {"$ref": "#"}}})"))).find("null"),
            std::string::npos);
}

TEST_F(SimulatorTest, EmbeddingsAreCloseWhenTextsShareWords) {
  start({});
  const std::string body = R"({"input": ["Green tea!", "tea, GREEN", "black tea", "bicycle", ""]})";
  const Json reply = json(client->call({"POST", "/embeddings", body}).value().body);
  const auto closeness = [&](std::size_t first, std::size_t second) {
    const auto a = reply.at("data").at(first).at("embedding").get<std::vector<double>>();
    const auto b = reply.at("data").at(second).at("embedding").get<std::vector<double>>();
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  EXPECT_EQ(reply["model"], "simulated");
  EXPECT_EQ(reply["data"][0]["embedding"].size(), 384);
  EXPECT_NEAR(closeness(0, 1), 1, 1e-6);
  EXPECT_NEAR(closeness(0, 2), 0.5, 1e-6);
  EXPECT_EQ(closeness(0, 3), 0);
  EXPECT_EQ(closeness(4, 4), 1);
  EXPECT_EQ(client->call({"POST", "/embeddings", R"({"input": []})"}).value().status, 400);
}

}  // namespace
}  // namespace respool::load
