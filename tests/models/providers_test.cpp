// Each stand-in here behaves as a provider is reported to. None of these tests meets the real service.
#include "tests/models/chat_fixture.h"

namespace respool {
namespace {

using namespace std::chrono_literals;
using ProviderTest = ChatTest;

const std::string kSaveCall =
    R"("tool_calls": [{"id": "a", "function": {"name": "save", "arguments": "{}"}}])";

void deepseek(const Received& request, const Peer& peer) {
  const Json body = request.json();
  const bool is_thinking = text_member(member(body, "thinking"), "type") != "disabled";
  bool is_refused =
      body.contains("response_format") || (is_thinking && member(body, "tool_choice") == "required");
  for (const Json& message : body.at("messages")) {
    is_refused |= is_thinking && message.contains("tool_calls") && !message.contains("reasoning_content");
  }
  if (is_refused) return peer.reply(400, R"({"error": {"message": "not in thinking mode"}})");
  peer.reply(200, completion(R"({"reasoning_content": "", )" + kSaveCall + "}"));
}

TEST_F(ProviderTest, DeepSeekRefusesAForcedCallSoItGoesAgainWithAuto) {
  serve(deepseek);
  force_a_tool();
  EXPECT_EQ(ask().value()["tool_calls"].size(), 1U);
  EXPECT_EQ(sent(0)["tool_choice"], "required");
  EXPECT_EQ(sent(1)["tool_choice"], "auto");
}

TEST_F(ProviderTest, DeepSeekTakesAForcedCallOnceThinkingIsOff) {
  serve(deepseek);
  force_a_tool();
  model_.extra_body = from_text(R"({"thinking": {"type": "disabled"}})");
  EXPECT_TRUE(ask());
  EXPECT_EQ(request_count(), 1U);
}

TEST_F(ProviderTest, DeepSeekGetsItsReasoningBackEvenWhenEmpty) {
  serve(deepseek);
  request_.messages = request_.messages + list_of(Json::array({ask().value()}));
  EXPECT_TRUE(ask());
  EXPECT_EQ(sent(1)["messages"][1]["reasoning_content"], "");
}

TEST_F(ProviderTest, DeepSeekMaySendBlankLinesOrCommentsBeforeItsAnswer) {
  serve_stream({"\n", "\r\n", completion()});
  EXPECT_EQ(ask().value()["content"], "Hi");
  serve_stream({"\n", ": keep-alive\n\n", delta(R"({"content": "Hi"})"), kDone});
  EXPECT_EQ(ask_streaming().value()["content"], "Hi");
}

TEST_F(ProviderTest, DeepSeeksEndlessCommentsMeetTheDeadline) {
  serve([](const Received&, const Peer& peer) {
    peer.begin_stream();
    peer.drip(": keep-alive\n\n");
  });
  model_.idle_timeout = 500ms;
  model_.deadline = 800ms;
  model_.max_attempts = 1;
  const Error error = error_of(ask_streaming());
  EXPECT_EQ(error.code, Code::timed_out);
  EXPECT_THAT(error.message, testing::HasSubstr("deadline"));
}

TEST_F(ProviderTest, OpenAiIsSentNoParameterThatNobodyAskedFor) {
  serve_reply(200, completion());
  ASSERT_TRUE(ask());
  EXPECT_EQ(sent(),
            from_text(R"({"model": "scripted", "messages": [{"role": "user", "content": "Hello"}]})"));
}

TEST_F(ProviderTest, OpenAiGetsTheParametersAsNamedAndTheRequestsWin) {
  serve_reply(200, completion());
  model_.extra_body = {
      {"reasoning_effort", "low"}, {"max_completion_tokens", 5}, {"stream_options", nullptr}};
  request_.parameters = {{"max_completion_tokens", 9}, {"model", "other"}, {"stream", false}};
  ASSERT_TRUE(ask_streaming());
  Json body = sent();
  body.erase("messages");
  EXPECT_EQ(body, from_text(R"({"model": "scripted", "stream": true, "reasoning_effort": "low",
                                "max_completion_tokens": 9})"));
}

TEST_F(ProviderTest, AnthropicGetsItsExtraHeader) {
  serve_reply(200, completion());
  model_.api_key = "";
  model_.headers = {{"Anthropic-Workspace-Id", "w1"}};
  ASSERT_TRUE(ask());
  EXPECT_EQ(server_->requests().at(0).headers.at("anthropic-workspace-id"), "w1");
  EXPECT_FALSE(server_->requests().at(0).headers.contains("authorization"));
}

TEST_F(ProviderTest, OllamaMayAnswerAForcedCallWithText) {
  serve_reply(200, completion());
  force_a_tool();
  const Json answer = ask().value();
  EXPECT_EQ(answer.at("content"), "Hi");
  EXPECT_FALSE(answer.contains("tool_calls"));
}

TEST_F(ProviderTest, LlamaCppIsForcedWithRequiredAndNotByName) {
  serve([](const Received& request, const Peer& peer) {
    peer.reply(
        200, request.json()["tool_choice"] == "required" ? completion("{" + kSaveCall + "}") : completion());
  });
  force_a_tool();
  EXPECT_EQ(ask().value()["tool_calls"].size(), 1U);
  EXPECT_EQ(sent()["tools"][0], (Json{{"type", "function"}, {"function", request_.tools[0]}}));
}

TEST_F(ProviderTest, VllmReasoningIsKeptUnderEitherName) {
  serve_stream({delta(R"({"reasoning": "One, "})"),
                delta(R"({"reasoning": "two", "reasoning_content": "two"})"),
                delta(R"({"content": "Hi", "reasoning_content": null})"), kDone});
  EXPECT_EQ(ask_streaming().value()["additional_kwargs"]["reasoning_content"], "One, two");
  EXPECT_EQ(chunks_.at(0),
            from_text(R"({"content": "", "additional_kwargs": {"reasoning_content": "One, "}})"));
}

TEST_F(ProviderTest, VllmWithoutItsToolFlagsIsReportedAfterOneFallback) {
  serve_reply(400, R"({"object": "error", "message": "auto needs --enable-auto-tool-choice"})");
  force_a_tool();
  const Error error = error_of(ask());
  EXPECT_EQ(error.code, Code::model_refused);
  EXPECT_THAT(error.message, testing::EndsWith("auto needs --enable-auto-tool-choice"));
  EXPECT_EQ(request_count(), 2U);
}

void groq(const Received& request, const Peer& peer) {
  if (request.body.find("reasoning_content") == std::string::npos)
    return peer.reply(200, completion(R"({"content": "Hi", "reasoning": "A greeting"})"));
  peer.reply(400, R"({"error": {"message": "'messages.1': property 'reasoning_content' is unsupported"}})");
}

TEST_F(ProviderTest, GroqGetsItsReasoningBackUnderItsOwnName) {
  serve(groq);
  request_.messages = request_.messages + list_of(Json::array({ask().value()}));
  EXPECT_TRUE(ask());
  EXPECT_EQ(request_count(), 2U);
  EXPECT_EQ(sent(1)["messages"][1]["reasoning"], "A greeting");
}

TEST_F(ProviderTest, AServiceThatRefusesAnothersReasoningIsAskedWithoutIt) {
  serve(groq);
  force_a_tool();
  request_.messages = list_of(
      from_text(R"([{"type": "ai", "content": "Hi", "additional_kwargs": {"reasoning_content": "Hm"}}])"));
  EXPECT_TRUE(ask());
  EXPECT_EQ(sent(1)["messages"], from_text(R"([{"role": "assistant", "content": "Hi"}])"));
  EXPECT_EQ(sent(1)["tool_choice"], "required");
}

TEST_F(ProviderTest, GeminiGetsTheSignatureOfEachCallBack) {
  serve_stream({delta(R"({"tool_calls": [{"id": "a", "function": {"name": "save", "arguments": "{}"},
                          "extra_content": {"google": {"thought_signature": "c2ln"}}}]})"),
                delta(R"({"tool_calls": [{"id": "b", "function": {"name": "save", "arguments": "{}"}}]})"),
                kDone});
  request_.messages = request_.messages + list_of(Json::array({ask_streaming().value()}));
  ASSERT_TRUE(ask());
  const Json calls = sent(1)["messages"][1]["tool_calls"];
  EXPECT_EQ(calls.at(0).at("extra_content"), from_text(R"({"google": {"thought_signature": "c2ln"}})"));
  EXPECT_FALSE(calls.at(1).contains("extra_content"));
}

TEST_F(ProviderTest, OpenRouterGetsItsEncryptedReasoningBack) {
  const std::string details = R"([{"type": "reasoning.encrypted", "id": "a", "data": "c2ln"}])";
  serve_reply(200, completion(R"({"reasoning_details": )" + details + ", " + kSaveCall + "}"));
  request_.messages = request_.messages + list_of(Json::array({ask().value()}));
  ASSERT_TRUE(ask());
  EXPECT_EQ(sent(1)["messages"][1]["reasoning_details"], from_text(details));
}

TEST_F(ProviderTest, AnAnswerThatTheServiceBrokeOffIsAFailureAndIsAskedForAgain) {
  for (const std::string ending :
       {R"("finish_reason": "insufficient_system_resource")", R"("finish_reason": "error")",
        R"("finish_reason": "abort")", R"("error": {"message": "the provider went away"})"}) {
    serve_reply(200, R"({"choices": [{"message": {"content": "Half an"}, )" + ending + "}]}");
    EXPECT_EQ(error_of(ask()).code, Code::model_failed) << ending;
    EXPECT_EQ(request_count(), 3U);
  }
}

TEST_F(ProviderTest, ACallThatIsCutOffBeforeItsArgumentsIsInvalid) {
  serve_reply(200, R"({"choices": [{"finish_reason": "length", "message": {"tool_calls": [
      {"id": "a", "function": {"name": "list", "arguments": ""}},
      {"id": "b", "function": {"name": "delete", "arguments": ""}}]}}]})");
  const Json answer = ask().value();
  EXPECT_EQ(answer.at("tool_calls").size(), 1U);
  EXPECT_EQ(answer.at("invalid_tool_calls").at(0).at("name"), "delete");
}

TEST_F(ProviderTest, MistralIsSentNoEmptyAnswer) {
  serve_reply(200, completion(R"({"content": ""})"));
  request_.messages = request_.messages + list_of(Json::array({ask().value()})) + request_.messages;
  ASSERT_TRUE(ask());
  const Json question = {{"role", "user"}, {"content", "Hello"}};
  EXPECT_EQ(sent(1)["messages"], Json::array({question, question}));
}

}  // namespace
}  // namespace respool
