#include <fmt/core.h>
#include <sys/resource.h>

#include "events/limits.h"
#include "tests/http/raw_client.h"
#include "tests/http/server_fixture.h"

namespace respool::http {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string get(std::string_view target) { return fmt::format("GET {} HTTP/1.1\r\n\r\n", target); }

std::string post(std::string_view target, std::string_view body) {
  return fmt::format("POST {} HTTP/1.1\r\nContent-Length: {}\r\n\r\n{}", target, body.size(), body);
}

auto is_error(int status, std::string_view code) {
  return AllOf(StartsWith(fmt::format("HTTP/1.1 {} ", status)),
               HasSubstr(fmt::format(R"({{"code":"{}")", code)));
}

class ServerTest : public ServerFixture {
 protected:
  /// What the server sends before it closes.
  std::string last_answer(std::string_view request) {
    RawClient client(server->port());
    client.send(request);
    return client.read_to_end();
  }
};

TEST_F(ServerTest, AnswersPipelinedRequestsInOrder) {
  RawClient client(server->port());
  client.send(get("/hold") + post("/echo", "b") + "\r\n" + get("/empty") + post("/echo", "c"));
  held()->respond({.body = "<a>"});
  EXPECT_THAT(client.read_through(">"), EndsWith("\r\n\r\n<a>"));
  EXPECT_THAT(client.read_through(">"), EndsWith("content-length: 3\r\n\r\n<b>"));
  EXPECT_EQ(client.read_through("\r\n\r\n"), "HTTP/1.1 204 No Content\r\n\r\n");
  EXPECT_THAT(client.read_through(">"), EndsWith("<c>"));
}

TEST_F(ServerTest, ReadsOnAfterPipelinedInputFilledItsBuffer) {
  RawClient client(server->port());
  const std::string body(3 * kMaxHeaderBytes, 'x');
  client.send(get("/hold") + post("/echo", body));
  held()->respond({.status = 204});
  EXPECT_THAT(client.read_through(">"), EndsWith("<" + body + ">"));
}

TEST_F(ServerTest, GivesWayToOtherThreadsOnlyWhileItTurnsRequestsAway) {
  const sched_param no_priority{};
  ASSERT_EQ(sched_setscheduler(0, SCHED_OTHER, &no_priority), 0);  // whatever the tests were started with
  start({.heartbeat = 100ms});
  RawClient client(server->port());
  const auto comes_to = [&](std::string_view policy, std::string_view asking) {
    for (const auto end = std::chrono::steady_clock::now() + 30s; std::chrono::steady_clock::now() < end;) {
      client.send(get(asking) + get("/policy"));
      client.read_through(">");
      if (client.read_through(">").ends_with(policy)) return true;
    }
    return false;
  };
  EXPECT_TRUE(comes_to("<batch>", "/busy"));
  EXPECT_TRUE(comes_to("<usual>", "/echo"));
}

TEST_F(ServerTest, HeadGetsTheLengthButNoBody) {
  RawClient client(server->port());
  client.send("HEAD /echo HTTP/1.1\r\n\r\n" + get("/empty"));
  EXPECT_THAT(client.read_through("204"), EndsWith("content-length: 2\r\n\r\nHTTP/1.1 204"));
  EXPECT_THAT(last_answer("HEAD /events HTTP/1.1\r\n\r\n"), EndsWith("chunked\r\n\r\n"));
}

TEST_F(ServerTest, Http10ClosesAndStreamsWithoutChunks) {
  EXPECT_THAT(last_answer("GET /echo HTTP/1.0\r\n\r\n"), EndsWith("<>"));
  EXPECT_THAT(last_answer("GET /events HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"),
              EndsWith("\r\n\r\nevent: first\ndata: 1\n\ndata: two lines\n\n"));
}

TEST_F(ServerTest, InvitesTheBodyOfAClientThatAsks) {
  RawClient client(server->port());
  client.send("POST /echo HTTP/1.1\r\nExpect: 100-Continue\r\nContent-Length: 2\r\n\r\n");
  EXPECT_EQ(client.read_through("\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
  client.send("hi");
  EXPECT_THAT(client.read_through(">"), EndsWith("<hi>"));
}

TEST_F(ServerTest, RefusesInPlaceOfInviting) {
  const auto ask = [](std::string_view target, std::size_t size) {
    return fmt::format("POST {} HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n", target,
                       size);
  };
  EXPECT_THAT(last_answer(ask("/secret", 2)), is_error(401, "unauthorized"));
  EXPECT_THAT(last_answer(ask("/echo", kMaxBodyBytes + 1)), is_error(413, "too_large"));
}

TEST_F(ServerTest, TheBodyOfARefusedRequestIsNeverRunAsARequest) {
  EXPECT_THAT(last_answer(post("/secret", get("/empty"))),
              AllOf(is_error(401, "unauthorized"), Not(HasSubstr("204"))));
}

TEST_F(ServerTest, TakesTheLargestBodyAndRefusesOneMoreByteWithoutAReset) {
  std::string body(kMaxBodyBytes, 'x');
  RawClient client(server->port());
  client.send(post("/empty", body));
  EXPECT_THAT(client.read_through("\r\n"), HasSubstr("204"));

  body += 'x';
  EXPECT_THAT(last_answer(post("/empty", body)), is_error(413, "too_large"));
  EXPECT_THAT(last_answer(fmt::format(
                  "POST /empty HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{:x}\r\n{}\r\n0\r\n\r\n",
                  body.size(), body)),
              is_error(413, "too_large"));
}

TEST_F(ServerTest, TakesTheLargestHeadAndRefusesOneMoreByte) {
  const auto head_of = [](std::size_t size) {
    std::string head = "GET /empty HTTP/1.0\r\nFiller: ";
    head.resize(size - 4, 'x');
    return head + "\r\n\r\n";
  };
  EXPECT_THAT(last_answer(head_of(kMaxHeaderBytes)), StartsWith("HTTP/1.1 204"));
  EXPECT_THAT(last_answer(head_of(kMaxHeaderBytes + 1)), is_error(431, "too_large"));
  EXPECT_THAT(last_answer(head_of(4 * kMebibyte)), is_error(431, "too_large"));
}

TEST_F(ServerTest, MalformedRequestsGet400) {
  const std::string chunked = "POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n";
  const std::vector<std::string> requests = {
      "nonsense\r\n\r\n",
      "\x16\x03\x01",
      "GET /%zz HTTP/1.0\r\n\r\n",
      "GET echo HTTP/1.0\r\n\r\n",
      "POST /echo HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
      "POST /echo HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n",
      chunked + "Content-Length: 1\r\n\r\n",
      chunked + "\r\nzz\r\n",
      chunked + "\r\n1;" + std::string(4 * kMaxHeaderBytes, 'x'),
  };
  for (const auto& request : requests) {
    EXPECT_THAT(last_answer(request), is_error(400, "invalid_argument")) << request.substr(0, 80);
  }
}

TEST_F(ServerTest, AHandlerThatThrowsOrForgetsGives500AndTheConnectionGoesOn) {
  RawClient client(server->port());
  for (const char* target : {"/throw", "/forgotten", "/"}) {
    client.send(get(target));
    EXPECT_THAT(client.read_through("}"), AllOf(is_error(500, "internal"), Not(HasSubstr("a bug"))));
  }
}

TEST_F(ServerTest, LineBreaksInAHeaderValueStayText) {
  EXPECT_THAT(last_answer("GET /reflect/a%0D%0Aset-cookie:%20b HTTP/1.0\r\n\r\n"),
              HasSubstr("\r\nlocation: a%0D%0Aset-cookie: b\r\n"));
}

TEST_F(ServerTest, AFinishedResponderCannotWriteIntoTheNextAnswer) {
  RawClient client(server->port());
  client.send(get("/hold"));
  const ResponderPtr responder = held();
  responder->respond({.body = "<once>"});
  client.read_through("<once>");
  responder->respond({.body = "<twice>"});
  client.send(post("/echo", "next"));
  EXPECT_THAT(client.read_through(">"), EndsWith("<next>"));
}

TEST_F(ServerTest, TellsOfAClientThatLeaves) {
  auto client = std::make_unique<RawClient>(server->port());
  client->send(get("/hold"));
  const ResponderPtr responder = held();
  std::promise<void> told;
  responder->on_disconnect([&] { told.set_value(); });
  client.reset();
  ASSERT_TRUE(happens(told));

  std::promise<void> told_late;
  responder->on_disconnect([&] { told_late.set_value(); });
  EXPECT_TRUE(happens(told_late));
}

TEST_F(ServerTest, ResponderOutlivesTheServer) {
  RawClient client(server->port());
  client.send(get("/hold"));
  const ResponderPtr responder = held();
  responder->on_disconnect([] { ADD_FAILURE() << "the client did not leave"; });
  server.reset();
  responder->begin_events({});
  responder->send_event("late", "1");
  responder->end_events();
  EXPECT_EQ(client.read_to_end(), "");
}

TEST_F(ServerTest, AnAnswerGivenJustBeforeStoppingArrives) {
  RawClient client(server->port());
  client.send(get("/hold"));
  held()->respond({.body = "<bye>"});
  server.reset();
  EXPECT_THAT(client.read_to_end(), EndsWith("<bye>"));
}

TEST_F(ServerTest, AQuietStreamGetsHeartbeatsAndOutlastsEveryTimeout) {
  start({.idle = 200ms, .stall = 200ms, .heartbeat = 100ms});
  RawClient client(server->port());
  client.send(get("/hold"));
  ResponderPtr responder = held();
  responder->begin_events({});
  for (int beat = 0; beat < 5; ++beat) client.read_through(": heartbeat\n\n");
  responder.reset();
  EXPECT_THAT(client.read_through("\r\n0\r\n\r\n"), Not(HasSubstr("data:")));
}

TEST_F(ServerTest, ClosesOnIdleAndSlowClients) {
  start({.idle = 300ms, .stall = 100ms});
  EXPECT_EQ(last_answer(""), "");
  EXPECT_THAT(last_answer("GET /echo HT"), is_error(408, "timed_out"));
  EXPECT_THAT(last_answer("POST /echo HTTP/1.1\r\nContent-Length: 2\r\n\r\nx"), is_error(408, "timed_out"));
}

class StalledReaderTest : public ServerTest {
 protected:
  bool is_dropped_after(std::size_t mebibytes) {
    RawClient client(server->port());
    client.send(get("/hold"));
    const ResponderPtr responder = held();
    responder->on_disconnect([this] { dropped_.set_value(); });
    responder->begin_events({});
    const std::string data(kMebibyte, 'x');
    for (std::size_t sent = 0; sent < mebibytes; ++sent) responder->send_event("", data);
    return happens(dropped_);
  }

 private:
  std::promise<void> dropped_;
};

TEST_F(StalledReaderTest, IsDroppedInTime) {
  start({.stall = 200ms});
  EXPECT_TRUE(is_dropped_after(32));
}

TEST_F(ServerTest, AStreamHasRoomAgainOnceItsReaderReads) {
  RawClient client(server->port());
  client.send(get("/hold"));
  const ResponderPtr responder = held();
  responder->begin_events({});
  const auto woken = std::make_shared<std::promise<void>>();
  const std::string data(kStreamWindowBytes, 'x');
  while (responder->has_room([woken] { woken->set_value(); })) responder->send_event("", data);
  responder->send_event("last", "1", "7");
  EXPECT_THAT(client.read_through("id: 7\n\n"), EndsWith("event: last\ndata: 1\nid: 7\n\n"));
  EXPECT_TRUE(happens(*woken));
}

TEST_F(ServerTest, AcceptsAgainAfterRunningOutOfDescriptors) {
  RawClient served(server->port());
  served.send(get("/echo"));
  served.read_through(">");
  RawClient waiting;

  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit none{0, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &none), 0);
  waiting.connect(server->port());
  waiting.send(post("/echo", "at last"));
  served.send(post("/echo", "meanwhile"));
  EXPECT_THAT(served.read_through(">"), EndsWith("<meanwhile>"));

  setrlimit(RLIMIT_NOFILE, &usual);
  EXPECT_THAT(waiting.read_through(">"), EndsWith("<at last>"));
}

TEST_F(ServerTest, APortInUseIsAnErrorThatNamesIt) {
  const auto second = Server::start({.port = server->port()});
  ASSERT_FALSE(second);
  EXPECT_THAT(second.error().message, AllOf(HasSubstr(std::to_string(server->port())), HasSubstr("in use")));
}

TEST(LoopbackTest, OnlyThisMachineCounts) {
  for (const char* host : {"localhost", "LocalHost", "127.0.0.1", "127.8.9.1", "::1", "[::1]"}) {
    EXPECT_TRUE(is_loopback(host)) << host;
  }
  for (const char* host : {"", "0.0.0.0", "::", "192.0.2.1", "localhost.example", "127.0.0.1.example"}) {
    EXPECT_FALSE(is_loopback(host)) << host;
  }
}

}  // namespace
}  // namespace respool::http
