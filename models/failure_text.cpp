#include "models/failure_text.h"

#include <algorithm>
#include <cctype>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <spdlog/spdlog.h>

namespace respool {
namespace {

constexpr std::size_t kMaxShownBytes = 600;
constexpr std::size_t kShortestSecret = 4;      // hiding a stand-in key such as "x" would garble the text
constexpr std::size_t kShortestUrlSecret = 12;  // a shorter part of a URL is a word, not a token

}  // namespace

Code model_code(Code code) {
  if (code == Code::cancelled || code == Code::timed_out) return code;
  return code == Code::invalid_argument ? Code::model_refused : Code::model_failed;
}

std::string error_text(const Json& body) {
  if (body.is_string()) return body.get<std::string>();
  if (body.is_array() && body.size() == 1) return error_text(body.front());
  for (const char* key : {"error", "message", "detail"}) {
    if (const Json& inner = member(body, key); inner.is_string() || inner.is_structured())
      return error_text(inner);
  }
  return to_text(body);
}

std::string error_text(const ServiceReply& reply) {
  if (reply.status / 100 == 3) return fmt::format("HTTP {}: redirects are not followed", reply.status);
  const auto body = parse_json(reply.body);
  const std::string text = body ? error_text(*body) : reply.body;
  return fmt::format("HTTP {}{}{}", reply.status, text.empty() ? "" : ": ", text);
}

void log_failure(std::string_view kind, const std::string& url, const Result<ServiceReply>& reply) {
  if (reply ? reply->ok() : reply.error().code == Code::cancelled) return;
  Json entry = {
      {"message", "an outside call failed"}, {"kind", kind}, {"origin", origin_of(url).value_or("")}};
  if (reply) {
    entry["status"] = reply->status;
  } else {
    const auto& [code, message] = reply.error();
    entry["code"] = name_of(code);
    if (code == Code::unavailable || code == Code::timed_out) entry["cause"] = message;  // our own words
  }
  spdlog::warn(to_text(entry));
}

std::vector<std::string> secrets_of(const std::string& url, const std::string& api_key,
                                    const std::map<std::string, std::string>& headers) {
  std::vector<std::string> secrets{api_key};
  if (const auto origin = origin_of(url)) {
    // A name with no dot and no port, such as "model", is also a word.
    const std::string address = origin->substr(origin->find("//") + 2);
    for (const std::string& part : {address, address.substr(0, address.rfind(':'))}) {
      if (part.find_first_of(".:") != std::string::npos) secrets.push_back(part);
    }
    secrets.push_back(*origin);
  }
  // The last word, so that the token is hidden with or without a scheme such as "Bearer".
  for (const auto& [name, value] : headers) secrets.push_back(value.substr(value.rfind(' ') + 1));

  bool in_query = false;
  for (std::size_t at = url.find_first_of("/?", url.find("//") + 2); at != std::string::npos;) {
    in_query = in_query || url[at] == '?';
    const std::size_t next = url.find_first_of("/?&=", at + 1);
    std::string part = url.substr(at + 1, next - at - 1);
    if ((in_query && url[at] == '=') || part.size() >= kShortestUrlSecret) secrets.push_back(std::move(part));
    at = next;
  }
  return secrets;
}

std::string safe_to_show(std::string text, std::vector<std::string> secrets) {
  // Longest first, since one secret may hold another.
  std::ranges::sort(secrets, std::greater(), &std::string::size);
  for (const std::string& secret : secrets) {
    if (secret.size() >= kShortestSecret) boost::replace_all(text, secret, "[hidden]");
  }
  if (text.size() > kMaxShownBytes) text.replace(kMaxShownBytes, std::string::npos, "...");
  std::ranges::replace_if(text, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  return valid_utf8(std::move(text));
}

std::string valid_utf8(std::string text) {
  if (is_utf8(text)) return text;
  return from_text(to_text(Json(std::move(text)))).get<std::string>();
}

}  // namespace respool
