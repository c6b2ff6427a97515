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

}  // namespace
}  // namespace respool
