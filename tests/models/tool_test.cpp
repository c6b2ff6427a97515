#include <optional>

#include <gmock/gmock.h>

#include "models/tool_client.h"
#include "models/tool_url.h"
#include "tests/models/stand_in.h"

namespace respool {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class ToolTest : public testing::Test {
 protected:
  void serve(const std::string& path, StandIn::Script script) {
    server_.emplace(std::move(script));
    tool_.url = server_->url(path);
    tool_.first_backoff = 1ms;
  }
  void serve_reply(const std::string& path, int status = 200, const std::string& body = "done") {
    serve(path, [=](const Received&, const Peer& peer) { peer.reply(status, body); });
  }

  Result<std::string> call(const Json& arguments = Json::object(), const std::string& key = "run:1") {
    const Outcome<std::string> outcome;
    call_tool(transport_, tool_, arguments, key, {}, outcome.callback());
    return outcome.get();
  }

  Received received(std::size_t number = 0) const { return server_->requests().at(number); }

  ToolSettings tool_;
  std::optional<StandIn> server_;
  Transport transport_;
};

TEST_F(ToolTest, SendsTheArgumentsAsJsonWithTheKey) {
  serve_reply("/orders/{id}/notes");
  tool_.method = "PUT";
  EXPECT_EQ(call({{"id", 7}, {"text", "é"}}).value(), "done");
  EXPECT_EQ(received().method, "PUT");
  EXPECT_EQ(received().target, "/orders/7/notes");
  EXPECT_EQ(received().body, R"({"text":"é"})");
  EXPECT_EQ(received().headers.at("content-type"), "application/json");
  EXPECT_EQ(received().headers.at("idempotency-key"), "run:1");
}

TEST_F(ToolTest, AnyTextCanBeAnIdempotencyKey) {
  serve_reply("/");
  ASSERT_TRUE(call(Json::object(), "é\r\nx: y"));
  EXPECT_EQ(received().headers.at("idempotency-key"), "%C3%A9%0D%0Ax%3A%20y");
}

TEST_F(ToolTest, GetEncodesItsQueryAndKeepsTheFixedPart) {
  serve_reply("/find?team=1");
  tool_.method = "GET";
  ASSERT_TRUE(call(from_text(R"({"q": "a&b=c #", "none": null, "tag": [1, true]})")));
  EXPECT_EQ(received().target, "/find?team=1&q=a%26b%3Dc%20%23&tag=1&tag=true");
  EXPECT_EQ(received().body, "");
  EXPECT_THAT(error_of(call({{"team", 2}})).message, HasSubstr("fixed"));
}

TEST_F(ToolTest, APlaceholderStaysInsideItsStepOfThePath) {
  serve_reply("/files/{name}");
  ASSERT_TRUE(call({{"name", "a/b?c#%2e{name}"}}));
  EXPECT_EQ(received().target, "/files/a%2Fb%3Fc%23%252e%7Bname%7D");
  for (const Json& name : from_text(R"(["..", ".", "a/../b", "..\\b", "..;", "", null, [1]])")) {
    EXPECT_EQ(error_of(call({{"name", name}})).code, Code::tool_failed) << name;
  }
  EXPECT_EQ(server_->requests().size(), 1U);
}

TEST(ToolUrl, PlaceholdersStandOnlyInThePath) {
  EXPECT_TRUE(check_tool_url("https://127.0.0.1/a/{b}-{c}?d=1"));
  for (const char* url : {"http://{host}/a", "http://127.0.0.1{path}", "http:///{host}", "http:/{host}/a",
                          "http://127.0.0.1/a?b={c}", "http://127.0.0.1/{a", "http://127.0.0.1/a}",
                          "127.0.0.1/a", "http://127.0.0.1/{}", "ftp://127.0.0.1/a", ""}) {
    EXPECT_FALSE(check_tool_url(url)) << url;
  }
}

TEST_F(ToolTest, OnlyAnIdempotentToolIsRetried) {
  serve_reply("/", 503);
  EXPECT_EQ(error_of(call()).code, Code::tool_failed);
  EXPECT_EQ(server_->requests().size(), 1U);
  tool_.idempotent = true;
  EXPECT_EQ(error_of(call()).code, Code::tool_failed);
  EXPECT_EQ(server_->requests().size(), 4U);
  EXPECT_EQ(received(3).headers.at("idempotency-key"), "run:1");
}

TEST_F(ToolTest, ALostReplyNeverSendsACallTwice) {
  serve("/", [](const Received& request, const Peer& peer) {
    request.number == 1 ? peer.cut() : peer.reply(200, "");
  });
  tool_.idempotent = true;
  ASSERT_TRUE(call());  // leaves a connection to reuse
  tool_.idempotent = false;
  EXPECT_EQ(error_of(call()).code, Code::tool_failed);
  EXPECT_EQ(server_->requests().size(), 2U);
}

TEST_F(ToolTest, TimesOut) {
  serve("/", [](const Received&, const Peer& peer) { peer.hang(); });
  tool_.timeout = 20ms;
  EXPECT_EQ(error_of(call()).code, Code::timed_out);
}

TEST_F(ToolTest, AReplyBecomesValidText) {
  serve_reply("/", 200, "caf\xE9!");
  EXPECT_EQ(call().value(), "caf\uFFFD!");
}

TEST_F(ToolTest, AnErrorHoldsNoSecret) {
  serve("/hook/path-token-canary?key=canary-1", [](const Received& request, const Peer& peer) {
    peer.reply(
        403, request.target + " " + request.headers.at("authorization") + " " + request.headers.at("x-key"));
  });
  tool_.api_key = "canary-2";
  tool_.headers = {{"X-Key", "Token canary-3"}};
  EXPECT_EQ(error_of(call()).message, "HTTP 403: /hook/[hidden]?key=[hidden] Bearer [hidden] Token [hidden]");
}

TEST_F(ToolTest, SearchesTheWebThroughTavilysApi) {
  tool_ = web_search_tool("tvly-canary");
  serve_reply("/", 200,
              R"({"query": "q", "results": [{"title": "T", "url": "U", "content": "C", "score": 0.5}]})");
  EXPECT_EQ(call({{"query", "q"}, {"topic", "news"}, {"search_depth", "advanced"}}).value(),
            R"({"results":[{"content":"C","title":"T","url":"U"}]})");
  EXPECT_EQ(received().target, "/search");
  EXPECT_EQ(received().body, R"({"query":"q","topic":"news"})");
  EXPECT_EQ(received().headers.at("authorization"), "Bearer tvly-canary");
  EXPECT_THAT(error_of(call()).message, HasSubstr("query"));
}

TEST_F(ToolTest, ReportsWhyASearchFailed) {
  tool_ = web_search_tool("tvly-canary");
  serve_reply("", 432, R"({"detail": {"error": "Over the plan's limit"}})");
  EXPECT_EQ(error_of(call({{"query", "q"}})).message, "HTTP 432: Over the plan's limit");
  serve_reply("", 200, "{}");
  EXPECT_EQ(error_of(call({{"query", "q"}})).message, "the reply has no list of results");
}

}  // namespace
}  // namespace respool
