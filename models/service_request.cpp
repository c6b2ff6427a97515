#include "models/service_request.h"

#include <algorithm>
#include <cctype>

#include <boost/algorithm/string/case_conv.hpp>
#include <curl/curl.h>
#include <fmt/format.h>

namespace respool {
namespace {

std::string url_part(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  curl_url_get(url, part, &text, 0);
  const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
  return text != nullptr ? text : "";
}

}  // namespace

ServiceHeaders service_headers(const std::string& api_key, const std::map<std::string, std::string>& extra) {
  ServiceHeaders headers{{"content-type", "application/json"}};
  if (!api_key.empty()) headers["authorization"] = "Bearer " + api_key;
  for (const auto& [name, value] : extra) headers[boost::to_lower_copy(name)] = value;
  return headers;
}

Result<> check_header(std::string_view name, std::string_view value) {
  const auto fits_name = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  const auto is_control = [](unsigned char c) { return std::iscntrl(c) != 0 && c != '\t'; };
  if (name.empty() || !std::ranges::all_of(name, fits_name)) {
    return fail(Code::invalid_argument, "a header's name may hold only letters, digits, '-', '_' and '.'");
  }
  if (std::ranges::any_of(value, is_control)) {
    return fail(Code::invalid_argument,
                fmt::format("the {} header holds a line break or another control character", name));
  }
  return {};
}

Result<std::string> origin_of(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  const bool valid = curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) == CURLUE_OK;
  const std::string scheme = url_part(parsed.get(), CURLUPART_SCHEME);
  // libcurl also takes one slash or three after the scheme; callers rely on there being two.
  const std::size_t host_at = scheme.size() + 3;
  if (!valid || (scheme != "http" && scheme != "https") || url.compare(scheme.size(), 3, "://") != 0 ||
      url[host_at] == '/') {
    return fail(Code::invalid_argument, "expected a valid URL that starts with http:// or https://");
  }
  const std::string port = url_part(parsed.get(), CURLUPART_PORT);
  return fmt::format("{}://{}{}{}", scheme, url_part(parsed.get(), CURLUPART_HOST), port.empty() ? "" : ":",
                     port);
}

std::string endpoint_url(std::string_view base_url, std::string_view path) {
  std::string_view base = base_url.substr(0, base_url.find('?'));
  const std::string_view query = base_url.substr(base.size());
  while (base.ends_with('/')) base.remove_suffix(1);
  return fmt::format("{}{}{}", base, path, query);
}

}  // namespace respool
