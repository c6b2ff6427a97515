#include "models/transport.h"

#include <latch>

#include <gmock/gmock.h>

#include "models/retry.h"
#include "tests/models/stand_in.h"

namespace respool {
namespace {

using namespace std::literals;
using testing::HasSubstr;

void echo(const Received& request, const Peer& peer) { peer.reply(200, request.body); }
void hang(const Received& /*request*/, const Peer& peer) { peer.hang(); }

ServiceRequest request_to(const StandIn& server, int max_attempts = 1) {
  return {.url = server.url("/"),
          .deadline = std::chrono::steady_clock::now() + 60s,
          .max_attempts = max_attempts,
          .first_backoff = 1ms};
}

class TransportTest : public testing::Test {
 protected:
  Outcome<ServiceReply> start(ServiceRequest request, Cancellation cancellation = {}) {
    Outcome<ServiceReply> outcome;
    transport_->send(std::move(request), std::move(cancellation), outcome.callback());
    return outcome;
  }
  Result<ServiceReply> send(ServiceRequest request) { return start(std::move(request)).get(); }

  std::unique_ptr<Transport> transport_ = std::make_unique<Transport>();
};

TEST_F(TransportTest, SendsALargeBodyWithoutExpect) {
  const StandIn server(echo);
  auto request = request_to(server);
  request.body = std::string(3 * kMebibyte, 'x');
  request.headers = {{"x-empty", ""}};
  EXPECT_TRUE(send(request).value().body == request.body);
  EXPECT_FALSE(server.requests().at(0).headers.contains("expect"));
  EXPECT_EQ(server.requests().at(0).headers.at("x-empty"), "");
}

TEST_F(TransportTest, ReusesAConnection) {
  const StandIn server(echo);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(send(request_to(server)).value().status, 200);
  EXPECT_EQ(server.requests().at(2).connection, 0U);
}

TEST_F(TransportTest, HundredsOfCallsWaitAtOnceAndEachGetsItsOwnReply) {
  constexpr int kCalls = 300;
  std::latch all_arrived(kCalls);
  const StandIn server([&](const Received& request, const Peer& peer) {
    all_arrived.arrive_and_wait();
    echo(request, peer);
  });
  std::vector<Outcome<ServiceReply>> outcomes;
  for (int i = 0; i < kCalls; ++i) {
    auto request = request_to(server);
    request.body = std::to_string(i);
    outcomes.push_back(start(request));
  }
  for (int i = 0; i < kCalls; ++i) EXPECT_EQ(outcomes[i].get().value().body, std::to_string(i));
}

TEST_F(TransportTest, DoesNotFollowARedirect) {
  const StandIn server(
      [](const Received&, const Peer& peer) { peer.reply(307, "", "Location: /other\r\n"); });
  EXPECT_EQ(send(request_to(server, 3)).value().status, 307);
  EXPECT_EQ(server.requests().size(), 1U);
}

TEST_F(TransportTest, RefusesOtherProtocolsAndBrokenHeaders) {
  const StandIn server(echo);
  auto other_protocol = request_to(server);
  other_protocol.url.replace(0, 4, "gopher");
  EXPECT_EQ(error_of(send(other_protocol)).code, Code::invalid_argument);
  auto two_lines = request_to(server);
  two_lines.headers = {{"x-note", "a\r\nx-other: b"}};
  EXPECT_THAT(error_of(send(two_lines)).message, HasSubstr("x-note"));
  EXPECT_TRUE(server.requests().empty());
}

TEST_F(TransportTest, LimitsTheSizeOfAReply) {
  const StandIn server(echo);
  auto request = request_to(server, 3);
  request.max_reply_bytes = 5;
  request.body = "12345";
  EXPECT_EQ(send(request).value().body, "12345");
  request.body = "123456";
  EXPECT_EQ(error_of(send(request)).code, Code::too_large);
  EXPECT_EQ(server.requests().size(), 2U);
}

TEST_F(TransportTest, AReplyThatBreaksOffInItsHeadersIsAFailure) {
  const StandIn server([](const Received& request, const Peer& peer) {
    peer.write(request.body);
    peer.cut();
  });
  auto request = request_to(server);
  request.body = "HTTP/1.1 200 OK\r\nConnection: close\r\n";
  EXPECT_EQ(error_of(send(request)).code, Code::unavailable);
  request.body += "\r\n";
  EXPECT_EQ(send(request).value().status, 200);
}

TEST_F(TransportTest, UnpacksAReplyThatComesCompressedUnasked) {
  const StandIn server([](const Received&, const Peer& peer) {
    const auto hello = "\x1f\x8b\x08\0\0\0\0\0\0\x03\xcb\x48\xcd\xc9\xc9\x07\0\x86\xa6\x10\x36\x05\0\0\0"s;
    peer.reply(200, hello, "Content-Encoding: gzip\r\n");
  });
  EXPECT_EQ(send(request_to(server)).value().body, "hello");
  EXPECT_EQ(server.requests().at(0).headers.at("accept-encoding"), "identity");
}

TEST_F(TransportTest, SilenceTimesOut) {
  const StandIn server(hang);
  auto request = request_to(server);
  request.idle_timeout = 20ms;
  const Error error = error_of(send(request));
  EXPECT_EQ(error.code, Code::timed_out);
  EXPECT_EQ(error.message, "nothing came for 20 ms");
}

TEST_F(TransportTest, RetriesTransientFailuresUpToTheLimit) {
  const StandIn server([](const Received& request, const Peer& peer) {
    if (request.number == 0) return peer.cut();
    peer.reply(request.number < 3 ? 503 : 200, std::to_string(request.number));
  });
  EXPECT_EQ(send(request_to(server, 2)).value().status, 503);
  EXPECT_EQ(send(request_to(server, 5)).value().body, "3");
  EXPECT_EQ(server.requests().size(), 4U);
}

TEST_F(TransportTest, WaitsAsLongAsTheServiceAsks) {
  const StandIn server([](const Received& request, const Peer& peer) {
    const std::vector<std::string> headers{"Retry-After: 1\r\n", "Retry-After-Ms: 80\r\n", ""};
    peer.reply(request.number < 2 ? 429 : 200, "", headers.at(request.number));
  });
  EXPECT_EQ(send(request_to(server, 3)).value().status, 200);
  const auto requests = server.requests();
  EXPECT_GE(requests.at(1).time - requests.at(0).time, 1s);
  EXPECT_GE(requests.at(2).time - requests.at(1).time, 80ms);
}

TEST_F(TransportTest, GivesUpWhenAskedToWaitPastTheDeadline) {
  const StandIn server(
      [](const Received&, const Peer& peer) { peer.reply(429, "", "Retry-After: 3600\r\n"); });
  EXPECT_EQ(send(request_to(server, 3)).value().status, 429);
  EXPECT_EQ(server.requests().size(), 1U);
}

TEST_F(TransportTest, CancellingClosesTheConnection) {
  std::latch closed(1);
  const StandIn server([&](const Received&, const Peer& peer) {
    peer.hang();
    closed.count_down();
  });
  std::stop_source stop;
  const auto outcome = start(request_to(server), stop.get_token());
  server.wait_for_requests(1);
  stop.request_stop();
  EXPECT_EQ(error_of(outcome.get()).code, Code::cancelled);
  closed.wait();
  EXPECT_EQ(error_of(start(request_to(server), stop.get_token()).get()).code, Code::cancelled);
  EXPECT_EQ(server.requests().size(), 1U);
}

TEST_F(TransportTest, ShuttingDownCancelsCallsAndThoseTheirCallbacksStart) {
  const StandIn server(hang);
  const Outcome<ServiceReply> second;
  Transport& transport = *transport_;
  const auto first = start(request_to(server));
  transport.send(request_to(server), {},
                 [&](auto) { transport.send(request_to(server), {}, second.callback()); });
  server.wait_for_requests(2);
  transport_.reset();
  EXPECT_EQ(error_of(first.get()).code, Code::cancelled);
  EXPECT_EQ(error_of(second.get()).code, Code::cancelled);
}

TEST(Retry, ReadsSecondsMillisecondsAndDates) {
  const auto now = std::chrono::system_clock::from_time_t(1445412470);
  EXPECT_EQ(requested_wait("", "1.5", now), 1500ms);
  EXPECT_EQ(requested_wait("20", "9", now), 20ms);
  EXPECT_EQ(requested_wait("", "Wed, 21 Oct 2015 07:28:00 GMT", now), 10s);
  EXPECT_EQ(requested_wait("", "Wed, 21 Oct 2015 07:00:00 GMT", now), 0s);
  EXPECT_GT(requested_wait("", "1e300", now), 24h);
  for (const char* nonsense : {"", "soon", "-1", "nan"})
    EXPECT_FALSE(requested_wait(nonsense, nonsense, now));
}

TEST(Retry, BackoffDoublesUpToACapAndJitterTakesUpToHalf) {
  EXPECT_EQ(backoff(100ms, 1, 0), 100ms);
  EXPECT_EQ(backoff(100ms, 3, 0), 400ms);
  EXPECT_EQ(backoff(100ms, 3, 1), 200ms);
  EXPECT_EQ(backoff(100ms, 5000, 0), 30s);
}

}  // namespace
}  // namespace respool
