#include "models/tool_url.h"

#include <algorithm>
#include <vector>

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <fmt/format.h>

#include "events/content.h"
#include "models/service_request.h"

namespace respool {
namespace {

constexpr auto kNone = std::string::npos;

std::string plain_text(const Json& value) {
  return value.is_string() ? value.get<std::string>() : to_text(value);
}

/// Some servers decode %2F and %5C before they resolve dots, and some drop what follows a semicolon.
bool climbs(std::string_view value) {
  for (std::size_t at = 0; at <= value.size();) {
    const std::size_t end = std::min(value.find_first_of("/\\;", at), value.size());
    const std::string_view step = value.substr(at, end - at);
    if (step == "." || step == "..") return true;
    at = end + 1;
  }
  return false;
}

Result<std::string> path_value(const Json& arguments, const std::string& name) {
  const Json& value = member(arguments, name);
  const std::string text = plain_text(value);
  if (value.is_null() || value.is_structured() || text.empty()) {
    return fail(Code::invalid_argument,
                fmt::format("the argument \"{}\" must be a number or some text", name));
  }
  if (climbs(text)) {
    return fail(Code::invalid_argument,
                fmt::format(R"(the argument "{}" may not hold a "." or ".." step)", name));
  }
  return percent_encoded(text);
}

}  // namespace

Result<> check_tool_url(const std::string& url) {
  const std::size_t path_start = url.find_first_of("/?", url.find("//") + 2);
  const std::size_t path_end = url.find('?');
  for (std::size_t open = url.find_first_of("{}"); open != kNone;) {
    const std::size_t close = url.find_first_of("{}/?", open + 1);
    if (url[open] != '{' || close == kNone || url[close] != '}' || close == open + 1) {
      return fail(Code::invalid_argument, "a placeholder is a name in braces, such as {id}");
    }
    if (open < path_start || open > path_end) {
      return fail(Code::invalid_argument, "a placeholder may stand only in the URL's path");
    }
    open = url.find_first_of("{}", close + 1);
  }
  if (url.find('#') != kNone) return fail(Code::invalid_argument, "the URL may not have a #fragment");
  RESPOOL_CHECK(origin_of(url));
  return {};
}

Result<std::string> fill_path(const std::string& url, Json& arguments) {
  RESPOOL_CHECK(check_tool_url(url));
  std::string filled;
  std::vector<std::string> used;
  std::size_t at = 0;
  for (std::size_t open = url.find('{'); open != kNone; open = url.find('{', at)) {
    const std::size_t close = url.find('}', open);
    used.push_back(url.substr(open + 1, close - open - 1));
    RESPOOL_TRY(value, path_value(arguments, used.back()));
    filled += url.substr(at, open - at) + value;
    at = close + 1;
  }
  for (const std::string& name : used) arguments.erase(name);
  return filled + url.substr(at);
}

Result<std::string> add_query(std::string url, const Json& arguments) {
  const std::size_t query_start = url.find('?');
  const std::string fixed = query_start == kNone ? "" : fmt::format("&{}", url.substr(query_start + 1));
  char separator = query_start == kNone ? '?' : '&';
  for (const auto& [name, value] : arguments.get_ref<const Json::object_t&>()) {
    const std::string prefix = percent_encoded(name) + "=";
    if (fixed.find("&" + prefix) != kNone) {
      return fail(Code::invalid_argument,
                  fmt::format("the argument \"{}\" is fixed by the tool's settings", name));
    }
    for (const Json& element : value.is_array() ? array_items(value) : std::span(&value, 1)) {
      if (element.is_null()) continue;
      url += separator + prefix + percent_encoded(plain_text(element));
      separator = '&';
    }
  }
  return url;
}

std::string percent_encoded(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

}  // namespace respool
