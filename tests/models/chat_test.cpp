#include "tests/models/chat_fixture.h"

namespace respool {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

TEST_F(ChatTest, ReturnsAFlatMessageWithUsage) {
  serve_reply(200, R"({"model": "scripted-1", "usage": {"prompt_tokens": 3, "completion_tokens": 2},
    "choices": [{"finish_reason": "length", "message": {"role": "assistant", "content": "Hi"}}]})");
  model_.base_url += "/?api-version=1";
  EXPECT_EQ(ask().value(), from_text(R"({"type": "ai", "content": "Hi",
    "usage_metadata": {"input_tokens": 3, "output_tokens": 2, "total_tokens": 5},
    "response_metadata": {"model_name": "scripted-1", "finish_reason": "length"}})"));
  EXPECT_EQ(server_->requests().at(0).target, "/v1/chat/completions?api-version=1");
  EXPECT_EQ(server_->requests().at(0).headers.at("authorization"), "Bearer sk-canary");
}

TEST_F(ChatTest, SendsEachKindOfMessageInWireForm) {
  serve_reply(200, completion());
  request_.system = "Be brief.";
  request_.messages = list_of(from_text(R"([
    {"type": "human", "name": "ann", "content": ["Look", {"type": "image", "base64": "AA", "mime_type": "image/png"}]},
    {"type": "ai", "content": "", "tool_calls": [{"id": "a", "name": "f", "args": {"x": 1}}]},
    {"type": "tool", "tool_call_id": "a", "name": "f", "status": "success", "content": {"y": 2}},
    {"type": "ai", "name": "two words", "content": [{"type": "reasoning"}, {"type": "text", "text": "Two"}]}])"));
  ASSERT_TRUE(ask());
  EXPECT_EQ(sent()["messages"], from_text(R"([
    {"role": "system", "content": "Be brief."},
    {"role": "user", "name": "ann", "content": [{"type": "text", "text": "Look"},
      {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA"}}]},
    {"role": "assistant", "content": null,
     "tool_calls": [{"id": "a", "type": "function", "function": {"name": "f", "arguments": "{\"x\":1}"}}]},
    {"role": "tool", "tool_call_id": "a", "content": "{\"y\":2}"},
    {"role": "assistant", "content": "Two"}])"));
}

TEST_F(ChatTest, EveryCallIsFollowedByAResultAndNoResultLacksACall) {
  serve_reply(200, completion());
  request_.messages = list_of(from_text(R"([
    {"type": "tool", "tool_call_id": "trimmed", "content": "orphan"},
    {"type": "ai", "tool_calls": [{"id": "a", "name": "f", "args": {}}, {"id": "b", "name": "f", "args": {}}]},
    {"type": "human", "content": "Stop"},
    {"type": "tool", "tool_call_id": "b", "content": "late"},
    {"type": "ai", "invalid_tool_calls": [{"id": "a", "name": "f", "args": "{oops"}]},
    {"type": "tool", "tool_call_id": "a", "content": "bad JSON"}])"));
  ASSERT_TRUE(ask());
  const Json messages = sent()["messages"];
  std::vector<std::string> outline;
  for (const Json& message : messages) {
    outline.push_back(message["role"].get<std::string>() + ":" +
                      std::string(text_member(message, "tool_call_id")));
  }
  ASSERT_THAT(outline,
              testing::ElementsAre("assistant:", "tool:a", "tool:b", "user:", "assistant:", "tool:a"));
  EXPECT_THAT(messages[1]["content"].get<std::string>(), HasSubstr("interrupted"));
  EXPECT_EQ(messages[2]["content"], "late");
  EXPECT_EQ(messages[4]["tool_calls"][0]["function"]["arguments"], "{}");
  EXPECT_EQ(messages[5]["content"], "bad JSON");
}

TEST_F(ChatTest, RefusesAMessageOfUnknownType) {
  serve_reply(200, completion());
  request_.messages = list_of(from_text(R"([{"type": "human"}, {"type": "narrator"}])"));
  EXPECT_THAT(error_of(ask()).message, HasSubstr("message 2"));
  EXPECT_EQ(request_count(), 0U);
}

TEST_F(ChatTest, StreamsTextHoweverTheBytesAreCut) {
  const std::string stream = delta(R"({"role": "assistant", "content": ""})") +
                             delta(R"({"content": "Grü"})") + delta(R"({"content": "ße"})") + kFinish +
                             "data: {\"choices\": [], \"usage\": {\"total_tokens\": 7}}\r\n\r\n" + kDone;
  std::vector<std::string> bytes;
  for (const char byte : stream) bytes.emplace_back(1, byte);
  serve_stream(bytes);
  const Json answer = ask_streaming().value();
  EXPECT_EQ(answer.at("content"), "Grüße");
  EXPECT_EQ(answer.at("usage_metadata").at("total_tokens"), 7);
  EXPECT_EQ(chunks_, from_text(R"([{"content": "Grü"}, {"content": "ße"}])"));
  EXPECT_TRUE(contains(sent(), from_text(R"({"stream": true, "stream_options": {"include_usage": true}})")));
}

TEST_F(ChatTest, AssemblesInterleavedToolCalls) {
  serve_stream(
      {delta(R"({"tool_calls": [{"index": 0, "id": "a", "function": {"name": "f", "arguments": ""}}]})"),
       delta(R"({"tool_calls": [{"index": 1, "id": "b", "function": {"name": "g"}}]})"),
       delta(R"({"tool_calls": [{"index": 0, "function": {"arguments": "{\"x\""}}]})"),
       delta(R"({"tool_calls": [{"index": 0, "function": {"name": "f", "arguments": ":1}"}}]})"), kFinish});
  EXPECT_EQ(ask_streaming().value()["tool_calls"], from_text(R"([
    {"type": "tool_call", "id": "a", "name": "f", "args": {"x": 1}},
    {"type": "tool_call", "id": "b", "name": "g", "args": {}}])"));
  EXPECT_EQ(chunks_.at(2), from_text(R"({"content": "", "tool_call_chunks":
    [{"type": "tool_call_chunk", "index": 0, "id": null, "name": null, "args": "{\"x\""}]})"));
}

TEST_F(ChatTest, TellsApartCallsThatShareAnIndexOrHaveNone) {
  serve_stream(
      {delta(R"({"tool_calls": [{"index": 0, "id": "a", "function": {"name": "f", "arguments": "{}"}}]})"),
       delta(R"({"tool_calls": [{"index": 0, "id": "b", "function": {"name": "f", "arguments": "{}"}}]})"),
       delta(R"({"tool_calls": [{"function": {"name": "f", "arguments": {"x": 1}}}]})"), kDone});
  const Json calls = ask_streaming().value()["tool_calls"];
  ASSERT_EQ(calls.size(), 3U);
  EXPECT_EQ(calls[2]["args"], from_text(R"({"x": 1})"));
  EXPECT_EQ(calls[2]["id"], chunks_.at(2)["tool_call_chunks"][0]["id"]);
}

TEST_F(ChatTest, GivesEachCallItsOwnIdAndSetsAsideBadArguments) {
  serve_reply(200, completion(R"({"content": null, "tool_calls": [
    {"function": {"name": "f", "arguments": "{}"}}, {"id": "a", "function": {"name": "f", "arguments": "{\"x\":"}},
    {"id": "a", "function": {"name": "f", "arguments": "[1]"}}]})"));
  const Json answer = ask().value();
  EXPECT_THAT(answer.at("tool_calls").at(0).at("id").get<std::string>(), testing::StartsWith("call_"));
  const Json& invalid = answer.at("invalid_tool_calls");
  EXPECT_TRUE(contains(invalid.at(0), {{"id", "a"}, {"name", "f"}, {"args", "{\"x\":"}}));
  EXPECT_NE(invalid.at(1).at("id"), "a");
  EXPECT_EQ(invalid.at(1).at("error"), "the arguments are not a JSON object");
}

TEST_F(ChatTest, PlainJsonInAnswerToAStreamRequestIsOneChunk) {
  serve_reply(200, completion());
  EXPECT_EQ(ask_streaming().value()["content"], "Hi");
  EXPECT_EQ(chunks_, from_text(R"([{"content": "Hi"}])"));
}

TEST_F(ChatTest, AStreamThatStopsShortFailsAndIsNotRepeated) {
  serve([](const Received& request, const Peer& peer) {
    peer.begin_stream();
    peer.send_piece(delta(R"({"content": "Half"})"));
    request.number == 0 ? peer.end_stream() : peer.cut();
  });
  EXPECT_THAT(error_of(ask_streaming()).message, EndsWith("the stream ended before the answer did"));
  EXPECT_EQ(error_of(ask_streaming()).code, Code::model_failed);
  EXPECT_EQ(request_count(), 2U);
}

TEST_F(ChatTest, AnErrorInTheStreamFailsTheCall) {
  serve_stream(
      {delta(R"({"content": "Half"})"), "data: {\"error\": {\"message\": \"out of memory\"}}\n\n", kDone});
  const Error error = error_of(ask_streaming());
  EXPECT_EQ(error.code, Code::model_failed);
  EXPECT_THAT(error.message, EndsWith("out of memory"));
}

TEST_F(ChatTest, AStreamThatFailsBeforeItsFirstChunkIsRetried) {
  serve([](const Received& request, const Peer& peer) {
    if (request.number > 0) return peer.stream({delta(R"({"content": "Hi"})"), "data: [DONE]"});
    peer.begin_stream();
    peer.send_piece(delta(R"({"role": "assistant"})") + "data: {\"cho");
    peer.cut();
  });
  EXPECT_EQ(ask_streaming().value()["content"], "Hi");
  EXPECT_EQ(chunks_.size(), 1U);
}

TEST_F(ChatTest, AConnectionLeftOpenAfterDoneDoesNotHoldTheAnswer) {
  serve([](const Received&, const Peer& peer) {
    peer.begin_stream();
    peer.send_piece(delta(R"({"content": "Hi"})") + kDone);
    peer.drip(": still here\n\n");
  });
  EXPECT_EQ(ask_streaming().value()["content"], "Hi");
}

TEST_F(ChatTest, CanBeCancelledInMidStream) {
  serve([](const Received&, const Peer& peer) {
    peer.begin_stream();
    peer.drip(delta(R"({"content": "and "})"));
  });
  std::stop_source stop;
  EXPECT_EQ(error_of(ask([&](const Json&) { stop.request_stop(); }, stop.get_token())).code, Code::cancelled);
}

TEST_F(ChatTest, NonsenseIsAFailure) {
  for (const char* body :
       {"", "<html>", "{}", "[1]", "OK", R"({"choices": [7]})", "data: [DONE]\n\n", "data: x\n\n"}) {
    serve_reply(200, body);
    EXPECT_EQ(error_of(ask()).code, Code::model_failed) << body;
  }
}

TEST_F(ChatTest, ARefusalIsNotRetriedAndHidesTheKey) {
  serve_reply(401, R"({"error": {"message": "Bad key sk-canary\nfor team-canary"}})");
  model_.headers = {{"X-Team", "team-canary"}};
  const Error error = error_of(ask());
  EXPECT_EQ(error.code, Code::model_refused);
  EXPECT_EQ(error.message, "model \"scripted\": HTTP 401: Bad key [hidden] for [hidden]");
  EXPECT_EQ(request_count(), 1U);
}

TEST_F(ChatTest, AnOverloadedServiceFailsAfterEveryAttempt) {
  serve_reply(503, "busy");
  EXPECT_EQ(error_of(ask()).code, Code::model_failed);
  EXPECT_EQ(request_count(), 3U);
}

}  // namespace
}  // namespace respool
