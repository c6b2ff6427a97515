#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "events/error.h"
#include "events/limits.h"
#include "http/message.h"

namespace respool::http {

/// A request or a response, as far as it has arrived.
struct Incoming {
  std::string method;  // of a request
  std::string target;  // of a request
  int status = 0;      // of a response
  bool is_http_1_1 = true;
  bool keep_alive = true;
  Fields headers;    // names in lower case; trailers are left out
  std::string body;  // the reader may empty it between calls
};

enum class Direction : std::uint8_t { request, response };

/// Reads one HTTP/1 message after another from bytes that may be cut anywhere.
/// Heads are held to kMaxHeaderBytes.
template <Direction direction>
class Parser {
 public:
  Parser();
  ~Parser();

  /// Removes the head from the front of `input` and returns true, or returns false if it is incomplete.
  /// Call again with what is left and more. Fails with `too_large` or `invalid_argument`.
  Result<bool> read_head(std::string_view& input);
  /// The same for the body, which it takes piece by piece. Only a request's is held to `max_bytes`.
  Result<bool> read_body(std::string_view& input, std::size_t max_bytes = kMaxBodyBytes);

  bool has_head() const;
  bool is_complete() const;
  /// Whether the body runs until the connection closes.
  bool ends_at_close() const;
  Incoming& message();

  /// Forgets the message, to read the next.
  void reset();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// Such as "Not Found".
std::string_view reason_phrase(int status);

bool equals_ignoring_case(std::string_view left, std::string_view right);

}  // namespace respool::http
