#include "http/cors.h"

#include <algorithm>
#include <regex>

#include <fmt/format.h>

namespace respool::http {
namespace {

// A host name's 253 bytes, a scheme and a port. std::regex takes stack for each character.
constexpr std::size_t kLongestOrigin = 300;

std::string comma_list(std::string_view first, const std::vector<std::string>& more) {
  return fmt::format("{}{}{}", first, first.empty() || more.empty() ? "" : ", ", fmt::join(more, ", "));
}

}  // namespace

bool Cors::allows(std::string_view origin) const {
  return !origin.empty() && (std::ranges::count(origins, "*") > 0 || names(origin));
}

bool Cors::names(std::string_view origin) const {
  return std::ranges::count(origins, origin) > 0 || (fits_pattern && fits_pattern(origin));
}

Result<OriginTest> origin_pattern(const std::string& expression) try {
  return OriginTest([pattern = std::regex(expression)](std::string_view origin) {
    return origin.size() <= kLongestOrigin && std::regex_match(origin.begin(), origin.end(), pattern);
  });
} catch (const std::regex_error& error) {
  return fail(Code::invalid_argument, error.what());
}

Fields cors_headers(const Request& request, const Cors& cors) {
  if (cors.origins.empty() && !cors.fits_pattern) return {};
  const std::string_view origin = find(request.headers, "origin");
  if (!cors.allows(origin)) return {{"vary", "origin"}};
  Fields headers = {
      {"vary", "origin"},
      {"access-control-allow-origin", std::string(origin)},
      {"access-control-expose-headers",
       comma_list("content-location, location, x-pagination-next, retry-after, etag", cors.exposed)}};
  if (cors.allows_credentials && cors.names(origin))
    headers.emplace_back("access-control-allow-credentials", "true");
  return headers;
}

std::optional<Response> preflight_answer(const Request& request, const Cors& cors) {
  if (request.method != "OPTIONS" || !cors.allows(find(request.headers, "origin"))) return std::nullopt;
  const std::string_view methods = cors.methods.empty() ? "GET, POST, PUT, PATCH, DELETE" : "";
  const std::string_view headers =
      cors.headers.empty() ? find(request.headers, "access-control-request-headers") : "content-type";
  return Response{.status = 204,
                  .headers = {{"access-control-allow-methods", comma_list(methods, cors.methods)},
                              {"access-control-allow-headers", comma_list(headers, cors.headers)},
                              {"access-control-max-age", std::to_string(cors.max_age_seconds)}}};
}

}  // namespace respool::http
