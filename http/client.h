#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "events/error.h"
#include "events/json.h"
#include "events/sse.h"
#include "http/message.h"

namespace respool::http {

struct ClientOptions {
  std::string url;      // such as "http://127.0.0.1:8123"; a path in it goes before every target
  std::string api_key;  // sent as x-api-key unless empty
  /// A call fails with `timed_out` after this long without a byte. It outlasts a model's deadline.
  std::chrono::milliseconds patience{900'000};
  Fields headers;  // of every call
};

struct Call {
  std::string method = "GET";
  std::string target;  // path and query, encoded with `url_encode`
  std::string body;    // JSON, or empty
  /// If set and the answer is a stream of events, they go here and the response's body is empty.
  SseParser::Handler on_event;
};

/// A series of calls on one kept-alive connection, which is opened again whenever it has closed.
class Session {
 public:
  /// Not while a call is in flight, and before its client.
  virtual ~Session() = default;

  /// Starts a call, which `Client::run` carries out. `done` gets the response whatever its status, or
  /// `unavailable` or `timed_out`, and may start the session's next call. Nothing is ever sent twice.
  virtual void send(Call call, Callback<Response> done) = 0;
};

/// A plain HTTP/1.1 client of one server. It has no thread of its own, and one thread at a time may use
/// it and its sessions.
class Client {
 public:
  /// Fails if the URL is not http:// or its host is unknown. Does not connect yet.
  static Result<std::unique_ptr<Client>> open(ClientOptions options);
  virtual ~Client() = default;

  virtual std::unique_ptr<Session> session() = 0;
  /// Has `run` call `task` at `time`, or as soon after as it can.
  virtual void at(std::chrono::steady_clock::time_point time, std::function<void()> task) = 0;
  /// Forgets the tasks that wait for their time.
  virtual void drop_tasks() = 0;
  /// Returns when no session has a call in flight and no task waits.
  virtual void run() = 0;

  /// Makes one call on a connection of its own and waits for it. Not from inside `run`.
  Result<Response> call(Call call);
  /// The same, but gives the parsed body (null if empty), and for a status of 300 or more its error.
  Result<Json> json(Call call);
};

}  // namespace respool::http
