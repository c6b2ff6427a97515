#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "events/json.h"

namespace respool {

struct Received {
  std::string method;
  std::string target;
  std::map<std::string, std::string> headers;  // names in lower case
  std::string body;
  std::size_t connection = 0;  // counted from 0
  std::size_t number = 0;      // counted from 0, over all connections
  std::chrono::steady_clock::time_point time;

  Json json() const { return from_text(body); }
};

/// The stand-in's end of a connection.
class Peer {
 public:
  explicit Peer(int socket) : socket_(socket) {}

  /// `headers` are whole lines, each ending in CRLF.
  void reply(int status, const std::string& body, const std::string& headers = "") const;
  /// Sends `bytes` with no framing. False once the client has gone.
  bool write(const std::string& bytes) const;
  void begin_stream() const;
  /// False once the client has gone.
  bool send_piece(const std::string& bytes) const;
  void end_stream() const;
  void stream(const std::vector<std::string>& pieces) const;
  void cut() const;
  /// Sends nothing until the client goes.
  void hang() const;
  /// Sends `bytes` every few milliseconds until the client goes.
  void drip(const std::string& bytes) const;

 private:
  int socket_;
};

/// A scripted HTTP server on loopback that can misbehave. Each connection has a thread, so a script may
/// block.
class StandIn {
 public:
  using Script = std::function<void(const Received&, const Peer&)>;

  explicit StandIn(Script script);
  ~StandIn();

  std::string url(const std::string& path = "") const;
  std::vector<Received> requests() const;
  void wait_for_requests(std::size_t count) const;

 private:
  void accept_all();
  void serve(int socket, std::size_t connection);

  Script script_;
  int listener_;
  int port_ = 0;
  mutable std::mutex mutex_;
  mutable std::condition_variable arrived_;
  std::vector<Received> requests_;
  std::vector<int> sockets_;
  std::vector<std::thread> servers_;
  std::thread acceptor_;
};

/// The outcome of an asynchronous call, to wait for.
template <class T>
class Outcome {
 public:
  Callback<T> callback() const {
    return [promise = promise_](Result<T> result) { promise->set_value(std::move(result)); };
  }
  Result<T> get() const { return future_.get(); }

 private:
  std::shared_ptr<std::promise<Result<T>>> promise_ = std::make_shared<std::promise<Result<T>>>();
  std::shared_future<Result<T>> future_ = promise_->get_future();
};

/// The error of a result that should have failed; `internal` if it did not.
template <class T>
Error error_of(const Result<T>& result) {
  return result ? Error{Code::internal, "the call succeeded"} : result.error();
}

}  // namespace respool
