#pragma once

#include <functional>
#include <memory>

#include "http/link.h"
#include "http/outbox.h"

namespace respool::http {

/// A connection that has become a WebSocket. It sends the lines of the outbox as text messages, reads the
/// client's next message only when those have gone out, and pings a silent client. Use it on the connection's
/// thread.
class SocketSession {
 public:
  struct Parts {
    Socket& socket;
    Outbox& outbox;
    std::weak_ptr<void> owner;  // of those two and of the session; pending operations keep it alive
    std::function<void(std::string_view)> on_message;
    std::function<void()> on_closed;
  };

  /// Answers the handshake that had these headers, with 400 if they are wrong. A message that is too long
  /// closes the socket.
  static std::unique_ptr<SocketSession> start(Parts parts, const Fields& handshake, const Timeouts& timeouts,
                                              std::size_t max_message_bytes);
  virtual ~SocketSession() = default;

  /// The outbox has news.
  virtual void flush() = 0;
};

}  // namespace respool::http
