#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "events/error.h"
#include "events/limits.h"
#include "http/cors.h"
#include "http/message.h"

namespace respool::http {

/// The way back to the client of one request. Any thread may call it, also after the client has gone or
/// the server has stopped. Answer with `respond`, or with `begin_events`, `send_event`s and `end_events`.
/// One that is destroyed unanswered sends 500, or ends its events.
class Responder {
 public:
  virtual ~Responder() = default;

  virtual void respond(Response response) = 0;

  /// Sends 200 and starts a stream of server-sent events, kept open by comment heartbeats.
  virtual void begin_events(Fields headers) = 0;
  /// Agrees to a request that `asks_for_socket`. Each event's data is then a message, and `on_message` gets
  /// the client's, on the server's thread. It is destroyed when the socket closes.
  virtual void begin_socket(std::function<void(std::string_view)> on_message) = 0;
  /// Never blocks, so a sender that may outrun its reader asks `has_room`. `data` is one line. An empty
  /// `name` or `id` is left out.
  virtual void send_event(std::string_view name, std::string_view data, std::string_view id) = 0;
  void send_event(std::string_view name, std::string_view data) { send_event(name, data, {}); }
  /// Whether less than kStreamWindowBytes is waiting. If not, `then` is called on the server's thread when
  /// that has been taken, unless the client has gone.
  virtual bool has_room(const std::function<void()>& then) = 0;
  /// The events that have not left yet, and those that follow, wait until `pause` has passed.
  virtual void pause_events(std::chrono::milliseconds pause) = 0;
  virtual void end_events() = 0;

  /// Calls `gone` on the server's thread if the client leaves before the answer is complete.
  /// Stopping the server does not count as leaving.
  virtual void on_disconnect(std::function<void()> gone) = 0;
};

using ResponderPtr = std::shared_ptr<Responder>;

/// No limit applies while a handler works on its answer.
struct Timeouts {
  /// Between requests. Longer than common clients and proxies keep a connection, so they close first.
  std::chrono::milliseconds idle{120'000};
  /// For a request's whole head, and for each pause in sending a body or taking an answer.
  std::chrono::milliseconds stall{60'000};
  /// For a client to finish sending what was refused.
  std::chrono::milliseconds linger{10'000};
  std::chrono::milliseconds heartbeat{5'000};
};

struct ServerOptions {
  std::string host = "127.0.0.1";
  std::uint16_t port = 0;  // 0 picks a free one
  /// Sees a request before its body is read, and may refuse it. Optional.
  std::function<std::optional<Response>(const Request&)> screen;
  /// Runs on a server thread and must not block.
  std::function<void(Request, ResponderPtr)> handle;
  /// Picks the requests that are served also while the server drains. Optional.
  std::function<bool(const Request&)> outlasts_drain;
  Timeouts timeouts;
  Cors cors;
  std::size_t max_body_bytes = kMaxBodyBytes;
  /// For the large bodies of all requests that are arriving or unanswered. One that would pass it gets 429,
  /// unless it is alone.
  std::size_t body_budget_bytes = SIZE_MAX;
};

/// HTTP/1.1 with keep-alive. Enforces `max_body_bytes` (413) and kMaxHeaderBytes (431).
class Server {
 public:
  /// Listens and serves on its own threads until destroyed. Fails if the address cannot be bound.
  static Result<std::unique_ptr<Server>> start(ServerOptions options);
  virtual ~Server() = default;

  /// Answers new requests with 503 from now on, and blocks until those under way are answered or `deadline`
  /// passes. It does not wait for open streams, nor long for a GET, which may be a poll and is safe to
  /// repeat.
  virtual void drain(std::chrono::steady_clock::time_point deadline) = 0;

  virtual std::uint16_t port() const = 0;
  /// Where a client on this machine reaches it, such as "http://127.0.0.1:8123".
  virtual std::string url() const = 0;
};

/// Whether `host`, a name or an address with no port, can only mean this machine.
bool is_loopback(std::string_view host);

}  // namespace respool::http
