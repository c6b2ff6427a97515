#include "http/message.h"

#include <algorithm>
#include <cstdint>

#include <boost/url/encode.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <fmt/core.h>

#include "events/json_writer.h"
#include "http/parser.h"

namespace respool::http {
namespace {

// Boost's whole-URL parser refuses characters such as "[" and "|", which browsers send unescaped.
Result<std::string> decode(std::string_view text, bool plus_is_space) {
  const auto encoded = boost::urls::make_pct_string_view(text);
  if (!encoded) return fail(Code::invalid_argument, "the URL has a % that two hex digits do not follow");
  return encoded->decode(boost::urls::encoding_opts(plus_is_space));
}

/// Removes and returns what comes before `separator`, which is removed too.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

Result<> decode_path(std::string_view path, std::vector<std::string>& segments) {
  if (path == "/") return {};
  const auto count = static_cast<std::size_t>(std::ranges::count(path, '/'));
  path.remove_prefix(1);
  segments.reserve(count);
  while (segments.size() < count) {
    RESPOOL_TRY(segment, decode(take_until(path, '/'), false));
    segments.push_back(std::move(segment));
  }
  return {};
}

Result<> decode_query(std::string_view query, Fields& fields) {
  while (!query.empty()) {
    std::string_view pair = take_until(query, '&');
    if (pair.empty()) continue;
    RESPOOL_TRY(name, decode(take_until(pair, '='), true));
    RESPOOL_TRY(value, decode(pair, true));
    fields.emplace_back(std::move(name), std::move(value));
  }
  return {};
}

Code code_named(std::string_view name) {
  for (int number = 1; number <= UINT8_MAX; ++number) {
    if (name_of(static_cast<Code>(number)) == name) return static_cast<Code>(number);
  }
  return Code::internal;
}

}  // namespace

std::string_view find(const Fields& fields, std::string_view name) {
  const auto field = std::ranges::find(fields, name, &Fields::value_type::first);
  return field == fields.end() ? std::string_view() : field->second;
}

std::string url_encode(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

Result<> decode_target(std::string_view target, Request& request) {
  if (!target.starts_with('/')) return fail(Code::invalid_argument, "the request target must start with /");
  RESPOOL_CHECK(decode_path(take_until(target, '?'), request.path));
  return decode_query(target, request.query);
}

bool asks_for_socket(const Request& request) {
  return request.method == "GET" && equals_ignoring_case(find(request.headers, "upgrade"), "websocket");
}

Response error_response(int status, const Error& error) {
  JsonWriter body;
  body.begin_object().key("code").text(name_of(error.code)).key("message").text(error.message).end_object();
  return {.status = status, .body = body.take()};
}

Error error_of(const Response& response) {
  const Json body = parse_json(response.body).value_or(Json());
  const std::string_view message = text_member(body, "message");
  if (message.empty())
    return {Code::internal, fmt::format("the server answered with status {}", response.status)};
  return {code_named(text_member(body, "code")), std::string(message)};
}

}  // namespace respool::http
