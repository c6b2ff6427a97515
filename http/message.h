#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "events/error.h"

namespace respool::http {

using Fields = std::vector<std::pair<std::string, std::string>>;

/// The first field called `name`, or empty. Header names are kept in lower case.
std::string_view find(const Fields& fields, std::string_view name);

/// `text` made safe as one path segment or query value.
std::string url_encode(std::string_view text);

struct Request {
  std::string method;             // HEAD arrives as GET, and the server drops the answer's body
  std::vector<std::string> path;  // percent-decoded segments, none for "/"; not always UTF-8
  Fields query;                   // percent-decoded
  Fields headers;
  std::string body;
};

struct Response {
  int status = 200;
  std::string body;
  Fields headers;  // "content-type" is application/json unless set here
};

/// Fills in the path and query of `request` from a target such as "/threads/a%2Fb?limit=3".
Result<> decode_target(std::string_view target, Request& request);

/// Whether it is a WebSocket handshake.
bool asks_for_socket(const Request& request);

/// The answer `{"code", "message"}`.
Response error_response(int status, const Error& error);

/// The error that an answer of 400 or more reports, also when a proxy wrote it in another shape.
Error error_of(const Response& response);

}  // namespace respool::http
