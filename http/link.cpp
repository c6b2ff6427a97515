#include "http/link.h"

#include "events/limits.h"

namespace respool::http {
namespace {

// Past this, reading pauses and TCP holds the sender back. It leaves room to see that a head is too long.
constexpr std::size_t kMaxUnusedInputBytes = 2 * kMaxHeaderBytes;

// An idle connection must not keep the buffer of its largest message.
constexpr std::size_t kMaxKeptBufferBytes = 16384;

void recycle(std::string& buffer) {
  buffer.clear();
  if (buffer.capacity() > kMaxKeptBufferBytes) buffer.shrink_to_fit();
}

}  // namespace

void Link::start() {
  ErrorCode ignored;  // a socket that is already broken fails its first read
  socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  read();
}

void Link::close() {
  ErrorCode ignored;
  socket_.close(ignored);
}

bool Link::survives(const ErrorCode& error) {
  if (!is_open()) return false;
  last_progress_ = Clock::now();
  if (!error) return true;
  close();
  on_lost(error);
  return false;
}

void Link::stop_reading() {
  has_stopped_reading_ = true;
  ErrorCode ignored;
  socket_.cancel(ignored);
}

void Link::read() {
  if (is_reading_ || has_stopped_reading_ || !is_open() || input_.size() > kMaxUnusedInputBytes) return;
  is_reading_ = true;
  socket_.async_read_some(asio::buffer(read_buffer_),
                          [this, self = shared_from_this()](const ErrorCode& error, std::size_t size) {
                            is_reading_ = false;
                            if (has_stopped_reading_ || !survives(error)) return;
                            input_.append(read_buffer_.data(), size);
                            if (size == read_buffer_.size()) read_buffer_.resize(kReadBytes);
                            offer_input();
                          });
}

void Link::offer_input() {
  std::string_view rest = input_;
  if (!rest.empty()) on_input(rest);
  input_.erase(0, input_.size() - rest.size());
  if (input_.empty()) recycle(input_);
  read();
}

void Link::write(std::string& bytes) {
  output_.swap(bytes);
  last_progress_ = Clock::now();
  write_rest();
}

void Link::write_rest() {
  socket_.async_write_some(asio::buffer(output_) + written_,
                           [this, self = shared_from_this()](const ErrorCode& error, std::size_t size) {
                             if (!survives(error)) return;
                             written_ += size;
                             if (unwritten_bytes() > 0) return write_rest();
                             written_ = 0;
                             recycle(output_);
                             on_written();
                           });
}

}  // namespace respool::http
