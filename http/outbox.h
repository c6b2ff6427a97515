#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "http/framing.h"
#include "http/server.h"

// How an answer gets from any thread to its connection's thread.
namespace respool::http {

class Outbox;

/// Gathers the outboxes of one server thread that have news, so that many answers share one wake-up.
class Doorbell {
 public:
  /// `wake` arranges for `answer` to be called on the server thread.
  explicit Doorbell(std::function<void()> wake) : wake_(std::move(wake)) {}

  void ring(std::shared_ptr<Outbox> outbox);
  /// Tells each waiting outbox's connection. Server thread only.
  void answer();
  /// Once this returns, `wake` is never called again.
  void disconnect();

 private:
  std::mutex mutex_;
  std::function<void()> wake_;
  std::vector<std::shared_ptr<Outbox>> waiting_;
};

/// The unsent bytes of one connection, which answers one request at a time. Responders share it and may
/// outlive both the connection and the server. Its public methods are for the connection's thread.
class Outbox : public std::enable_shared_from_this<Outbox> {
 public:
  struct Status {
    bool is_answered = false;      // the answer's last byte is in the outbox or was taken
    bool ends_by_closing = false;  // nothing else tells the client where it ends
    bool is_turned_away = false;   // with 429
  };

  /// `on_news` is called on the server thread when there is something to take, until `close`.
  Outbox(std::shared_ptr<Doorbell> doorbell, std::function<void()> on_news);

  /// Starts the next answer. The one before it is complete. `headers` are added to its own.
  ResponderPtr begin(Framing framing, Fields headers);
  /// Answers 500, or ends the stream, unless the answer is complete. `responder` came from `begin`.
  static void abandon(Responder& responder);
  void add_interim(std::string_view bytes);
  /// Does nothing unless a stream is open.
  void add_heartbeat();
  bool is_streaming();

  /// Swaps the unsent bytes with `spare`, which is empty, and wakes whoever waits for room.
  Status take(std::string& spare);
  /// Not null, once, if the answer is a WebSocket.
  std::function<void(std::string_view)> take_socket_handler();
  /// Not zero, once, if the answer has asked for a pause. `take` then gives nothing until `end_pause`.
  std::chrono::milliseconds take_pause();
  void end_pause();

  /// Drops whatever is sent from now on. `client_left` decides whether `on_disconnect` hears of it.
  void close(bool client_left);

 private:
  friend class Doorbell;
  class Answer;

  void deliver();
  /// Unlocks, and rings unless the connection has yet to react to the last ring.
  void announce(std::unique_lock<std::mutex>& lock);

  const std::shared_ptr<Doorbell> doorbell_;
  const std::function<void()> on_news_;

  std::mutex mutex_;
  std::string bytes_;
  Framing framing_;
  Status status_;
  std::function<void()> gone_;
  std::vector<std::function<void()>> waiting_for_room_;
  std::function<void(std::string_view)> on_message_;
  std::atomic<std::chrono::milliseconds> untimed_pause_;
  bool is_paused_ = false;
  bool is_socket_ = false;
  bool is_streaming_ = false;
  bool is_announced_ = false;
  bool is_closed_ = false;
  bool client_left_ = false;
};

}  // namespace respool::http
