#include "http/parser.h"

#include <algorithm>
#include <cctype>
#include <limits>
#include <optional>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <fmt/core.h>

#include "events/limits.h"

namespace respool::http {
namespace {

namespace beast = boost::beast;
using beast::error_code;
using beast::string_view;

constexpr std::string_view kEndOfHead = "\r\n\r\n";
constexpr std::size_t kUsualHeaderCount = 8;

/// Fills an Incoming directly, which spares the copy out of Beast's own message type.
template <bool is_request>
class Reader final : public beast::http::basic_parser<is_request> {
 public:
  explicit Reader(Incoming& message) : message_(message) {
    // Both limits are checked by Parser: Beast's header limit counts per call, not per message.
    this->header_limit(std::numeric_limits<std::uint32_t>::max());
    this->body_limit(boost::none);
  }

 private:
  void on_request_impl(beast::http::verb, string_view method, string_view target, int version,
                       error_code&) override {
    message_.method = method;
    message_.target = target;
    message_.is_http_1_1 = version >= 11;
  }

  void on_response_impl(int status, string_view, int version, error_code&) override {
    message_.status = status;
    message_.is_http_1_1 = version >= 11;
  }

  void on_field_impl(beast::http::field, string_view name, string_view value, error_code&) override {
    if (this->is_header_done()) return;  // a trailer must not pose as a header that was screened
    message_.headers.reserve(kUsualHeaderCount);
    for (char& c : message_.headers.emplace_back(name, value).first) c = beast::detail::ascii_tolower(c);
  }

  void on_header_impl(error_code&) override { message_.keep_alive = this->keep_alive(); }

  std::size_t on_body_impl(string_view piece, error_code&) override {
    message_.body += piece;
    return piece.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t, string_view piece, error_code& error) override {
    return on_body_impl(piece, error);
  }

  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, string_view, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  Incoming& message_;
};

tl::unexpected<Error> malformed(std::string_view cause) {
  return fail(Code::invalid_argument, fmt::format("this is not valid HTTP/1.1: {}", cause));
}

}  // namespace

template <Direction direction>
struct Parser<direction>::Impl {
  static constexpr bool kIsRequest = direction == Direction::request;

  /// Returns whether Beast can go on without more bytes.
  Result<bool> put(std::string_view& input) {
    error_code error;
    input.remove_prefix(reader->put(boost::asio::buffer(input.data(), input.size()), error));
    if (error && error != beast::http::error::need_more) return malformed(error.message());
    return !error && !input.empty();
  }

  Incoming message;
  std::optional<Reader<kIsRequest>> reader{std::in_place, message};
  std::size_t searched = 0;  // bytes in which the end of the head cannot start
};

template <Direction direction>
Parser<direction>::Parser() : impl_(std::make_unique<Impl>()) {}

template <Direction direction>
Parser<direction>::~Parser() = default;

template <Direction direction>
Result<bool> Parser<direction>::read_head(std::string_view& input) {
  // Some clients send a line break after a body.
  input.remove_prefix(std::min(input.find_first_not_of("\r\n"), input.size()));
  if (input.empty()) return false;
  if (!std::isalpha(static_cast<unsigned char>(input[0]))) return malformed("TLS is not spoken here");

  if (input.substr(0, kMaxHeaderBytes).find(kEndOfHead, impl_->searched) == std::string_view::npos) {
    if (input.size() >= kMaxHeaderBytes) {
      return fail(Code::too_large, fmt::format("the URL and headers exceed {} bytes", kMaxHeaderBytes));
    }
    impl_->searched = input.size() - std::min(input.size(), kEndOfHead.size());
    return false;
  }

  RESPOOL_CHECK(impl_->put(input));
  if (!has_head()) return malformed("the head is cut short");
  if (!impl_->reader->chunked() && !find(message().headers, "transfer-encoding").empty()) {
    return malformed("the only transfer encoding supported is chunked");
  }
  return true;
}

template <Direction direction>
Result<bool> Parser<direction>::read_body(std::string_view& input, std::size_t max_bytes) {
  for (bool more = !input.empty(); more && !is_complete();) {
    RESPOOL_TRY(can_go_on, impl_->put(input));
    more = can_go_on;
  }
  const std::uint64_t size = impl_->reader->content_length().value_or(message().body.size());
  if (Impl::kIsRequest && size > max_bytes) {
    return fail(Code::too_large, fmt::format("the body exceeds {} bytes", max_bytes));
  }
  if (is_complete()) return true;
  // Beast waits for the end of a chunk's header or of the trailers without any bound.
  if (input.size() > kMaxHeaderBytes) return malformed("a chunk header or trailer is too long");
  return false;
}

template <Direction direction>
bool Parser<direction>::has_head() const {
  return impl_->reader->is_header_done();
}

template <Direction direction>
bool Parser<direction>::is_complete() const {
  return impl_->reader->is_done();
}

template <Direction direction>
bool Parser<direction>::ends_at_close() const {
  return impl_->reader->need_eof();
}

template <Direction direction>
Incoming& Parser<direction>::message() {
  return impl_->message;
}

template <Direction direction>
void Parser<direction>::reset() {
  // The target keeps its buffer; every other field is overwritten by the next head.
  message().headers.clear();
  message().body = std::string();
  impl_->reader.emplace(message());
  impl_->searched = 0;
}

template class Parser<Direction::request>;
template class Parser<Direction::response>;

std::string_view reason_phrase(int status) {
  return beast::http::obsolete_reason(beast::http::int_to_status(static_cast<unsigned>(status)));
}

bool equals_ignoring_case(std::string_view left, std::string_view right) {
  return beast::iequals(left, right);
}

}  // namespace respool::http
