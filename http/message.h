#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace respool::http {

using Fields = std::vector<std::pair<std::string, std::string>>;

/// The first field called `name`, or empty. Header names are kept in lower case.
std::string_view find(const Fields& fields, std::string_view name);

/// `text` made safe as one path segment or query value.
std::string url_encode(std::string_view text);

struct Request {
  std::string method;
  std::vector<std::string> path;  // percent-decoded segments; not always UTF-8
  Fields query;                   // percent-decoded
  Fields headers;
  std::string body;
};

struct Response {
  int status = 200;
  std::string body;
  Fields headers;  // "content-type" is application/json unless set here
};

}  // namespace respool::http
