#include "http/socket_session.h"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "http/guarded_call.h"

namespace respool::http {
namespace {

namespace websocket = boost::beast::websocket;

class BeastSession final : public SocketSession {
 public:
  BeastSession(Parts parts, const Timeouts& timeouts, std::size_t max_message_bytes)
      : parts_(std::move(parts)), stream_(parts_.socket) {
    stream_.set_option(websocket::stream_base::timeout{timeouts.linger, timeouts.stall, true});
    stream_.read_message_max(max_message_bytes);
    stream_.auto_fragment(false);
  }

  void accept(const Fields& handshake) {
    websocket::request_type request(boost::beast::http::verb::get, "/", 11);
    for (const auto& [name, value] : handshake) request.insert(name, value);
    stream_.async_accept(request, then([this] { write_next(); }));
  }

  void flush() override {
    if (!is_writing_) write_next();
  }

 private:
  using Handler = std::function<void(const ErrorCode&)>;

  Handler then(std::function<void()> next) {
    return [this, owner = parts_.owner.lock(), next = std::move(next)](const ErrorCode& error) {
      error ? parts_.on_closed() : next();
    };
  }

  static auto ignoring_size(Handler handler) {
    return [handler = std::move(handler)](const ErrorCode& error, std::size_t /*size*/) { handler(error); };
  }

  void read_next() {
    if (std::exchange(is_reading_, true)) return;
    stream_.async_read(input_, ignoring_size(then([this] {
                         call_guarded([this] {
                           parts_.on_message({static_cast<const char*>(input_.data().data()), input_.size()});
                         });
                         input_ = {};
                         is_reading_ = false;
                         if (!is_writing_) read_next();
                       })));
  }

  void write_next() {
    is_writing_ = true;
    if (written_ == lines_.size()) {
      read_next();
      std::string().swap(lines_);
      written_ = 0;
      const bool is_over = parts_.outbox.take(lines_).is_answered;
      if (lines_.empty() && is_over) return stream_.async_close({websocket::normal}, then(parts_.on_closed));
      is_writing_ = !lines_.empty();
      if (!is_writing_) return;
    }
    const std::size_t end = lines_.find('\n', written_);
    const auto line = asio::buffer(lines_.data() + written_, end - written_);
    written_ = end + 1;
    stream_.async_write(line, ignoring_size(then([this] { write_next(); })));
  }

  Parts parts_;
  websocket::stream<Socket&, false> stream_;
  boost::beast::flat_buffer input_;
  std::string lines_;
  std::size_t written_ = 0;
  bool is_writing_ = true;  // at first, the handshake
  bool is_reading_ = false;
};

}  // namespace

std::unique_ptr<SocketSession> SocketSession::start(Parts parts, const Fields& handshake,
                                                    const Timeouts& timeouts, std::size_t max_message_bytes) {
  auto session = std::make_unique<BeastSession>(std::move(parts), timeouts, max_message_bytes);
  session->accept(handshake);
  return session;
}

}  // namespace respool::http
