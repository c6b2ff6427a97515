#pragma once

#include <string>
#include <vector>

#include "http/client.h"
#include "http/link.h"
#include "http/parser.h"

namespace respool::http {

/// The server that a client talks to.
struct Origin {
  /// Checks the URL and looks up its host.
  static Result<Origin> resolve(const ClientOptions& options);

  std::string url;
  std::vector<asio::ip::tcp::endpoint> addresses;
  std::string path_prefix;
  std::string headers;  // those of every request, as they are sent
};

/// The client's side of one socket. It connects at its first call, and is of no use once it has closed.
class ClientConnection final : public Link {
 public:
  ClientConnection(Executor executor, const Origin& origin) : Link(Socket(executor)), origin_(origin) {}

  /// One call at a time.
  void send(Call call, Callback<Response> done);
  /// Fails the call in flight if no byte has moved since `deadline`.
  void expire(Clock::time_point deadline);

 private:
  void connect();
  void on_input(std::string_view& input) override;
  void on_lost(const ErrorCode& error) override;
  Result<bool> read_response(std::string_view& input);
  void succeed();
  void abort(Code code, std::string_view what, std::string_view cause);

  const Origin& origin_;
  Parser<Direction::response> parser_;
  std::string request_;
  Callback<Response> done_;
  SseParser::Handler on_event_;
  SseParser events_;
};

}  // namespace respool::http
