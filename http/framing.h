#pragma once

#include <string>
#include <string_view>

#include "http/message.h"

// The bytes that go on the wire. Each function appends to `out`.
namespace respool::http {

/// What a request allows of its answer.
struct Framing {
  bool keep_alive = true;
  bool is_http_1_1 = true;  // if not, a stream has no chunks and ends by closing the connection
  bool head_only = false;
};

inline constexpr std::string_view kContinue = "HTTP/1.1 100 Continue\r\n\r\n";

/// Control characters are percent-encoded, so that text from a user cannot start another header.
void append_header(std::string& out, std::string_view name, std::string_view value);

void append_response(std::string& out, const Response& response, Framing framing);

void append_stream_head(std::string& out, const Fields& headers, Framing framing);
/// Line breaks in `name` and `data` become spaces.
void append_event(std::string& out, std::string_view name, std::string_view data, std::string_view id,
                  Framing framing);
/// As a line, which SocketSession frames.
void append_socket_message(std::string& out, std::string_view data);
void append_heartbeat(std::string& out, Framing framing);
void append_stream_end(std::string& out, Framing framing);

}  // namespace respool::http
