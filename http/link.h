#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

namespace respool::http {

namespace asio = boost::asio;
using Clock = std::chrono::steady_clock;
using Executor = asio::io_context::executor_type;  // concrete, since the default one costs a virtual call
using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;
using Timer = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor>;
using ErrorCode = boost::system::error_code;

/// A socket with its buffers: the part that the server's and the client's connections share. It always
/// has a read waiting, so it notices at once when the other side closes. Use it on its context's thread.
class Link : public std::enable_shared_from_this<Link> {
 public:
  explicit Link(Socket socket) : socket_(std::move(socket)) {}
  virtual ~Link() = default;

  /// Call once the socket is connected. Pending operations keep the link alive until it is closed.
  void start();
  /// No callback follows.
  void close();
  bool is_open() const { return socket_.is_open(); }

 protected:
  /// Removes what it can use from the front of `input`; the rest is offered again with the next bytes.
  virtual void on_input(std::string_view& input) = 0;
  /// Everything given to `write` has reached the kernel.
  virtual void on_written() {}
  /// The other side closed, or reading or writing failed. The link is closed already.
  virtual void on_lost(const ErrorCode& error) = 0;

  /// Sends `bytes`, which are not empty, and swaps in a spent buffer. Only when `unwritten_bytes` is 0.
  void write(std::string& bytes);
  std::size_t unwritten_bytes() const { return output_.size() - written_; }

  /// Calls `on_input` with what it left last time. Not from inside `on_input`.
  void offer_input();

  /// Leaves the socket to another reader. Only when nothing is being written.
  void stop_reading();

  /// When bytes last moved, either way.
  Clock::time_point last_progress() const { return last_progress_; }
  Socket& socket() { return socket_; }

 private:
  // Thousands of connections may wait with their buffers, so each starts small, and grows once it is filled.
  static constexpr std::size_t kFirstReadBytes = 2048;
  static constexpr std::size_t kReadBytes = 16384;

  void read();
  void write_rest();
  /// Whether to go on after an operation that ended with `error`.
  bool survives(const ErrorCode& error);

  Socket socket_;
  Clock::time_point last_progress_ = Clock::now();
  std::string input_;
  std::string output_;
  std::size_t written_ = 0;
  bool is_reading_ = false;
  bool has_stopped_reading_ = false;
  std::vector<char> read_buffer_ = std::vector<char>(kFirstReadBytes);
};

}  // namespace respool::http
