#include "tests/models/stand_in.h"

#include <array>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <system_error>

#include <arpa/inet.h>
#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

namespace respool {
namespace {

// A proxy named in the environment would take the tests' traffic off this machine.
[[maybe_unused]] const int kNoProxy = setenv("no_proxy", "*", 1);

bool read_more(int socket, std::string& buffer) {
  std::array<char, 16384> bytes;
  const auto size = recv(socket, bytes.data(), bytes.size(), 0);
  if (size > 0) buffer.append(bytes.data(), static_cast<std::size_t>(size));
  return size > 0;
}

std::optional<Received> read_request(int socket) {
  std::string buffer;
  while (buffer.find("\r\n\r\n") == std::string::npos) {
    if (!read_more(socket, buffer)) return std::nullopt;
  }
  const std::size_t body_at = buffer.find("\r\n\r\n") + 4;
  Received request{.body = buffer.substr(body_at)};
  std::istringstream head(buffer.substr(0, body_at));
  std::string line;
  std::getline(head >> request.method >> request.target, line);
  while (std::getline(head, line) && line != "\r") {
    line.pop_back();
    const std::size_t colon = line.find(':');
    request.headers[boost::to_lower_copy(line.substr(0, colon))] =
        line.substr(std::min(colon + 2, line.size()));
  }
  const auto length = request.headers.find("content-length");
  while (length != request.headers.end() && request.body.size() < std::stoul(length->second)) {
    if (!read_more(socket, request.body)) return std::nullopt;
  }
  return request;
}

}  // namespace

void Peer::reply(int status, const std::string& body, const std::string& headers) const {
  write(fmt::format("HTTP/1.1 {} Scripted\r\nContent-Length: {}\r\n{}\r\n{}", status, body.size(), headers,
                    body));
}

void Peer::begin_stream() const {
  write("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n");
}

bool Peer::send_piece(const std::string& bytes) const {
  return write(fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes));
}

void Peer::end_stream() const { send_piece(""); }

void Peer::stream(const std::vector<std::string>& pieces) const {
  begin_stream();
  for (const std::string& piece : pieces) send_piece(piece);
  end_stream();
}

void Peer::cut() const { shutdown(socket_, SHUT_RDWR); }

void Peer::hang() const {
  std::string ignored;
  while (read_more(socket_, ignored)) ignored.clear();
}

void Peer::drip(const std::string& bytes) const {
  while (send_piece(bytes)) std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

bool Peer::write(const std::string& bytes) const {
  return send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

StandIn::StandIn(Script script) : script_(std::move(script)), listener_(socket(AF_INET, SOCK_STREAM, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int on = 1;
  setsockopt(listener_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (bind(listener_, generic, size) != 0 || listen(listener_, SOMAXCONN) != 0 ||
      getsockname(listener_, generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "the stand-in cannot listen");
  }
  port_ = ntohs(address.sin_port);
  acceptor_ = std::thread([this] { accept_all(); });
}

StandIn::~StandIn() {
  shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  for (const int socket : sockets_) shutdown(socket, SHUT_RDWR);
  for (std::thread& server : servers_) server.join();
  for (const int socket : sockets_) close(socket);
  close(listener_);
}

std::string StandIn::url(const std::string& path) const {
  return fmt::format("http://127.0.0.1:{}{}", port_, path);
}

std::vector<Received> StandIn::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

void StandIn::wait_for_requests(std::size_t count) const {
  std::unique_lock lock(mutex_);
  arrived_.wait(lock, [&] { return requests_.size() >= count; });
}

void StandIn::accept_all() {
  for (int socket = 0; (socket = accept(listener_, nullptr, nullptr)) >= 0;) {
    servers_.emplace_back([this, socket, connection = sockets_.size()] { serve(socket, connection); });
    sockets_.push_back(socket);
  }
}

void StandIn::serve(int socket, std::size_t connection) {
  while (auto request = read_request(socket)) {
    request->connection = connection;
    request->time = std::chrono::steady_clock::now();
    {
      const std::lock_guard lock(mutex_);
      request->number = requests_.size();
      requests_.push_back(*request);
    }
    arrived_.notify_all();
    script_(*request, Peer(socket));
  }
}

}  // namespace respool
