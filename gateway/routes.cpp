#include "gateway/routes.h"

#include <fmt/format.h>

#include "gateway/metered_responder.h"

namespace respool {
namespace {

Routes all_routes() {
  Routes all;
  for (const Routes& routes :
       {run_routes(), saver_routes(), thread_routes(), store_routes(), server_routes(), job_routes()}) {
    all.insert(all.end(), routes.begin(), routes.end());
  }
  return all;
}

/// The segments that stand for "*", if `path` fits `pattern`.
std::optional<std::vector<std::string>> match(std::string_view pattern,
                                              const std::vector<std::string>& path) {
  std::vector<std::string> parameters;
  for (const std::string& segment : path) {
    if (pattern.empty()) return std::nullopt;
    const std::string_view expected = pattern.substr(1, pattern.find('/', 1) - 1);
    pattern.remove_prefix(1 + expected.size());
    if (expected == "*") {
      parameters.push_back(segment);
    } else if (expected != segment) {
      return std::nullopt;
    }
  }
  return pattern.empty() || pattern == "/" ? std::optional(std::move(parameters)) : std::nullopt;
}

Result<> serve(const Route& route, Exchange& exchange) {
  if (route.takes_json && !exchange.request.body.empty()) {
    RESPOOL_TRY(body, parse_json(exchange.request.body));
    exchange.body = std::move(body);
  }
  return route.handle(exchange);
}

}  // namespace

void dispatch(Engine& engine, http::Request request, http::ResponderPtr responder) {
  static const Routes routes = all_routes();
  for (const Route& route : routes) {
    auto parameters = route.method == request.method ? match(route.path, request.path) : std::nullopt;
    if (!parameters) continue;
    responder = metered(std::move(responder), engine.metrics(), route.method, route.path);
    Exchange exchange{engine, std::move(request), std::move(responder), std::move(*parameters)};
    if (const auto served = serve(route, exchange); !served)
      exchange.responder->respond(response_for(served.error()));
    return;
  }
  const std::string message =
      fmt::format("there is no route {} /{}", request.method, fmt::join(request.path, "/"));
  engine.metrics().request_ended("", "", 404, Metrics::now());
  responder->respond(response_for({Code::not_found, message}));
}

}  // namespace respool
