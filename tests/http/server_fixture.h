#pragma once

#include <future>
#include <memory>
#include <stdexcept>

#include <gmock/gmock.h>
#include <sched.h>

#include "http/server.h"

namespace respool::http {

/// A server whose routes are the ways in which a handler can behave.
class ServerFixture : public testing::Test {
 protected:
  void SetUp() override { start({}); }

  void start(Timeouts timeouts, std::uint16_t port = 0) {
    server.reset();
    const auto handler = [this](Request request, ResponderPtr responder) { handle(request, responder); };
    server = Server::start({.port = port, .screen = screen, .handle = handler, .timeouts = timeouts}).value();
  }

  /// The responder of the one request to /hold.
  ResponderPtr held() { return std::exchange(held_result_, {}).get(); }

 private:
  static std::optional<Response> screen(const Request& request) {
    if (request.path.at(0) != "secret") return std::nullopt;  // throws for "/"
    return error_response(401, {Code::unauthorized, "send a key"});
  }

  void handle(const Request& request, const ResponderPtr& responder) {
    const std::string& route = request.path[0];
    if (route == "echo") responder->respond({.body = "<" + request.body + ">"});
    if (route == "empty") responder->respond({.status = 204});
    if (route == "busy") responder->respond({.status = 429, .body = "<>"});
    if (route == "policy")
      responder->respond({.body = sched_getscheduler(0) == SCHED_BATCH ? "<batch>" : "<usual>"});
    if (route == "throw") throw std::runtime_error("a bug in a handler");
    if (route == "reflect") responder->respond({.headers = {{"location", request.path.at(1)}}});
    if (route == "header")
      responder->respond({.body = "<" + std::string(find(request.headers, request.path.at(1))) + ">"});
    if (route == "hold") std::exchange(held_, {}).set_value(responder);
    if (route == "events") {
      responder->begin_events({});
      responder->send_event("first", "1");
      responder->send_event("", "two\nlines");
    }
  }

  std::promise<ResponderPtr> held_;
  std::future<ResponderPtr> held_result_ = held_.get_future();

 protected:
  std::unique_ptr<Server> server;  // last, so that it stops before what its handler uses is destroyed
};

inline bool happens(std::promise<void>& event) {
  return event.get_future().wait_for(std::chrono::seconds(30)) == std::future_status::ready;
}

}  // namespace respool::http
