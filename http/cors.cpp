#include "http/cors.h"

#include <algorithm>

namespace respool::http {

bool is_listed_origin(std::string_view origin, std::span<const std::string> listed) {
  return !origin.empty() &&
         std::ranges::any_of(listed, [&](const std::string& one) { return one == "*" || one == origin; });
}

Fields cors_headers(const Request& request, std::span<const std::string> listed) {
  if (listed.empty()) return {};
  const std::string_view origin = find(request.headers, "origin");
  if (!is_listed_origin(origin, listed)) return {{"vary", "origin"}};
  return {
      {"vary", "origin"},
      {"access-control-allow-origin", std::string(origin)},
      {"access-control-expose-headers", "content-location, location, x-pagination-next, retry-after, etag"}};
}

std::optional<Response> preflight_answer(const Request& request, std::span<const std::string> listed) {
  if (request.method != "OPTIONS" || !is_listed_origin(find(request.headers, "origin"), listed))
    return std::nullopt;
  const std::string wanted(find(request.headers, "access-control-request-headers"));
  return Response{.status = 204,
                  .headers = {{"access-control-allow-methods", "GET, POST, PUT, PATCH, DELETE"},
                              {"access-control-allow-headers", wanted},
                              {"access-control-max-age", "600"}}};
}

}  // namespace respool::http
