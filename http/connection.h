#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "http/link.h"
#include "http/outbox.h"
#include "http/parser.h"
#include "http/server.h"
#include "http/socket_session.h"

namespace respool::http {

/// What all of a server's connections share.
struct ServerState {
  const ServerOptions options;
  std::atomic<std::size_t> body_bytes = 0;     // that count against the budget
  std::atomic<std::uint64_t> turned_away = 0;  // requests so far
  std::atomic<bool> is_draining = false;
};

/// The server's side of one client's socket. It serves one request at a time, so pipelined requests are
/// answered in order.
class Connection final : public Link {
 public:
  Connection(Socket socket, ServerState& server, std::shared_ptr<Doorbell> doorbell);
  ~Connection() override;

  /// Enforces the timeouts and sends heartbeats. Call it several times in the shortest of them.
  void tick(Clock::time_point now);
  /// Whether closing now would cut off a request or an answer, other than a stream that is up to date.
  bool is_busy(bool counts_reads) const;
  /// Closes because the server stops.
  void stop();

 private:
  enum class Phase : std::uint8_t { idle, head, body, answering, lingering };

  void on_input(std::string_view& input) override;
  void on_written() override { flush(); }
  void on_lost(const ErrorCode& error) override;

  void read_head(std::string_view& input);
  void read_body(std::string_view& input);
  void screen();
  bool hold_body(std::size_t bytes);
  void handle();
  void refuse(Response response);
  void refuse_unreadable(const Error& error, int status_if_too_large);
  ResponderPtr begin_answer();

  void flush();
  void end_pause_after(std::chrono::milliseconds pause);
  void begin_socket(std::function<void(std::string_view)> on_message);
  void finish_answer();
  void linger();
  void drop();
  void enter(Phase phase);

  ServerState& server_;
  const ServerOptions& options_ = server_.options;
  const std::shared_ptr<Outbox> outbox_;
  Parser<Direction::request> parser_;
  Request request_;
  Fields cors_headers_;
  Framing framing_;
  bool awaits_continue_ = false;
  bool is_read_ = false;        // the request is a GET
  std::size_t body_bytes_ = 0;  // its part of the server's
  std::string spare_;
  Fields handshake_;  // the headers of a request for a WebSocket
  std::unique_ptr<SocketSession> session_;
  Phase phase_ = Phase::idle;
  Clock::time_point since_ = Clock::now();  // the start of the phase, or its last heartbeat
};

}  // namespace respool::http
