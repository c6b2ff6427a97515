#include "http/client_connection.h"

#include <iterator>
#include <utility>

#include <boost/asio/connect.hpp>
#include <boost/url/parse.hpp>
#include <fmt/compile.h>

#include "http/framing.h"

namespace respool::http {
namespace {

using asio::ip::tcp;

Result<boost::urls::url_view> parse_url(const std::string& text) {
  const auto url = boost::urls::parse_uri(text);
  if (url && url->scheme_id() == boost::urls::scheme::https) {
    return fail(Code::invalid_argument,
                "https is not supported here: give the server's own http:// address, or a tunnel to it");
  }
  const bool is_plain = url && url->scheme_id() == boost::urls::scheme::http &&
                        !url->encoded_host().empty() && !url->has_userinfo() && !url->has_query() &&
                        !url->has_fragment();
  // A port that does not fit 16 bits parses, to a wrong number.
  if (!is_plain || (url->has_port() && url->port() != std::to_string(url->port_number()))) {
    // The text is not repeated, since it may hold a password.
    return fail(Code::invalid_argument, "the URL must look like http://127.0.0.1:8123");
  }
  return *url;
}

void append_request(std::string& out, const Origin& origin, const Call& call) {
  for (const std::string_view piece : std::initializer_list<std::string_view>{
           call.method, " ", origin.path_prefix, call.target, " HTTP/1.1\r\n", origin.headers}) {
    out += piece;
  }
  if (!call.body.empty()) out += "content-type: application/json\r\n";
  fmt::format_to(std::back_inserter(out), FMT_COMPILE("content-length: {}\r\n\r\n"), call.body.size());
  out += call.body;
}

}  // namespace

Result<Origin> Origin::resolve(const ClientOptions& options) {
  RESPOOL_TRY(url, parse_url(options.url));
  Origin origin{.url = options.url, .path_prefix = std::string(url.encoded_path())};
  while (origin.path_prefix.ends_with('/')) origin.path_prefix.pop_back();
  append_header(origin.headers, "host", std::string(url.encoded_host_and_port()));
  if (!options.api_key.empty()) append_header(origin.headers, "x-api-key", options.api_key);
  for (const auto& [name, value] : options.headers) append_header(origin.headers, name, value);

  asio::io_context context;
  asio::ip::basic_resolver<tcp, Executor> resolver(context.get_executor());
  ErrorCode error;
  const auto found =
      resolver.resolve(url.host_address(), url.has_port() ? std::string(url.port()) : "80", error);
  if (error) return fail(Code::unavailable, fmt::format("cannot find {}: {}", url.host(), error.message()));
  origin.addresses.assign(found.begin(), found.end());
  return origin;
}

void ClientConnection::send(Call call, Callback<Response> done) {
  done_ = std::move(done);
  on_event_ = std::move(call.on_event);
  if (on_event_) events_ = {};
  append_request(request_, origin_, call);
  if (!is_open()) return connect();
  write(request_);
}

void ClientConnection::connect() {
  asio::async_connect(socket(), origin_.addresses,
                      [this, self = shared_from_this()](const ErrorCode& error, const tcp::endpoint&) {
                        if (error) return abort(Code::unavailable, "cannot connect to", error.message());
                        start();
                        write(request_);
                      });
}

void ClientConnection::on_input(std::string_view& input) {
  if (!done_) return close();  // nothing was asked
  const auto is_complete = read_response(input);
  if (!is_complete) return abort(Code::unavailable, "cannot read the answer of", is_complete.error().message);
  if (!*is_complete) return;
  if (!parser_.message().keep_alive || !input.empty() || unwritten_bytes() > 0) close();
  succeed();
}

Result<bool> ClientConnection::read_response(std::string_view& input) {
  while (!parser_.has_head()) {
    RESPOOL_TRY(has_head, parser_.read_head(input));
    if (!has_head) return false;
    if (parser_.message().status < 200) parser_.reset();  // an interim answer
  }
  RESPOOL_TRY(is_complete, parser_.read_body(input, kMaxPageBytes));
  Incoming& message = parser_.message();
  if (on_event_ && find(message.headers, "content-type").starts_with("text/event-stream")) {
    events_.feed(message.body, on_event_);
    message.body.clear();
  }
  return is_complete;
}

void ClientConnection::on_lost(const ErrorCode& error) {
  const bool is_closed = error == asio::error::eof;
  if (done_ && is_closed && parser_.has_head() && parser_.ends_at_close()) return succeed();
  abort(Code::unavailable, "lost the connection to", is_closed ? "the server closed it" : error.message());
}

void ClientConnection::expire(Clock::time_point deadline) {
  if (done_ && last_progress() < deadline) abort(Code::timed_out, "gave up on", "it stayed silent");
}

void ClientConnection::succeed() {
  Incoming& message = parser_.message();
  Response response{message.status, std::move(message.body), std::move(message.headers)};
  parser_.reset();
  std::exchange(done_, nullptr)(std::move(response));
}

void ClientConnection::abort(Code code, std::string_view what, std::string_view cause) {
  close();
  if (done_) std::exchange(done_, nullptr)(fail(code, fmt::format("{} {}: {}", what, origin_.url, cause)));
}

}  // namespace respool::http
