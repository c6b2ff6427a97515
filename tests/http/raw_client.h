#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

namespace respool::http {

/// A loopback socket that sends exactly the bytes it is given. A reset or a long silence fails the test.
class RawClient {
 public:
  RawClient() {
    const timeval patience{.tv_sec = 30};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  }
  explicit RawClient(std::uint16_t port) : RawClient() { connect(port); }
  RawClient(const RawClient&) = delete;
  ~RawClient() { ::close(socket_); }

  void connect(std::uint16_t port) {
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    ASSERT_EQ(::connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  }

  void send(std::string_view bytes) {
    ASSERT_EQ(::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL), static_cast<ssize_t>(bytes.size()));
  }

  /// Everything up to and including `marker`.
  std::string read_through(std::string_view marker) {
    while (received_.find(marker) == std::string::npos) {
      if (receive()) continue;
      ADD_FAILURE() << "the connection ended before " << marker << " in: " << received_;
      return {};
    }
    const std::string text = received_.substr(0, received_.find(marker) + marker.size());
    received_.erase(0, text.size());
    return text;
  }

  std::string read_to_end() {
    while (receive()) continue;
    return std::move(received_);
  }

 private:
  bool receive() {
    std::array<char, 65536> buffer;
    const ssize_t size = ::recv(socket_, buffer.data(), buffer.size(), 0);
    EXPECT_GE(size, 0) << std::strerror(errno);
    if (size > 0) received_.append(buffer.data(), static_cast<std::size_t>(size));
    return size > 0;
  }

  const int socket_ = ::socket(AF_INET, SOCK_STREAM, 0);
  std::string received_;
};

}  // namespace respool::http
