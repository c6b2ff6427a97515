#include "gateway/routes.h"

#include <algorithm>

#include <fmt/format.h>

#include "actors/cluster/cluster.h"
#include "gateway/handlers/gate.h"
#include "gateway/metered_responder.h"

namespace respool {
namespace {

Routes gather_routes() {
  Routes all;
  for (const Routes& routes :
       {run_routes(), stream_routes(), saver_routes(), thread_routes(), thread_search_routes(),
        assistant_routes(), cron_routes(), store_routes(), server_routes(), job_routes(), replay_routes(),
        key_routes(), upkeep_routes(), cluster_routes(), recording_routes(), mem0_routes(), ui_routes(),
        console_routes()}) {
    all.insert(all.end(), routes.begin(), routes.end());
  }
  for (Route& route : all) {
    if (route.needs == Needs::by_method) route.needs = route.method == "GET" ? Needs::reader : Needs::writer;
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

http::Response too_fast(Duration wait) {
  http::Response response =
      response_for({Code::overloaded, "this user is past their rate of requests; try again shortly"});
  response.headers = {{"retry-after", std::to_string(std::chrono::ceil<std::chrono::seconds>(wait).count())}};
  return response;
}

Result<> read_body(const Route& route, Exchange& exchange) {
  if (!route.takes_json || exchange.request.body.empty()) return {};
  RESPOOL_TRY(body, parse_json(exchange.request.body));
  exchange.body = std::move(body);
  return {};
}

Result<> handle_at_pace(const Route& route, Exchange& exchange) {
  const Duration wait = exchange.access.pace(exchange.caller, exchange.body);
  if (wait == Duration(0)) return route.handle(exchange);
  exchange.responder->respond(too_fast(wait));
  return {};
}

/// Whoever has no key is a user of the hosted project, if that has handlers to judge them.
bool is_for_handlers(const Access& access, const Result<Caller>& caller) {
  return access.has_handlers() && !caller && caller.error().code == Code::unauthorized;
}

Result<> serve_by_handlers(const Route& route, const AccessRule& rule, Exchange& exchange) {
  RESPOOL_CHECK(read_body(route, exchange));
  const auto answer = [responder = exchange.responder](http::Response refusal) {
    responder->respond(std::move(refusal));
  };
  const auto handle = [&route, answer](Exchange& passed) {
    if (const auto handled = handle_at_pace(route, passed); !handled) answer(response_for(handled.error()));
  };
  pass_gate(std::move(exchange), rule, handle, answer);
  return {};
}

Result<> serve(const Route& route, Exchange& exchange, const Caller* known) {
  if (route.needs == Needs::nothing) return route.handle(exchange);
  // Before the key is looked at, since a node that is cut off would not hear of its being revoked.
  if (const Cluster* cluster = exchange.engine.cluster()) RESPOOL_CHECK(cluster->check_ready());
  Result<Caller> caller = known ? *known : exchange.access.identify(exchange.request);
  if (const AccessRule* rule =
          is_for_handlers(exchange.access, caller) ? rule_of(route.method, route.path) : nullptr)
    return serve_by_handlers(route, *rule, exchange);
  if (!caller) return fail(caller.error());
  RESPOOL_CHECK(caller->check(route.needs));
  exchange.caller = std::move(*caller);
  RESPOOL_CHECK(read_body(route, exchange));
  return handle_at_pace(route, exchange);
}

}  // namespace

const Routes& all_routes() {
  static const Routes routes = gather_routes();
  return routes;
}

Result<> screen(Access& access, const http::Request& request) {
  const Result<Caller> caller = access.identify(request);
  const auto is_open = [&](const Route& route) {
    return route.method == request.method && match(route.path, request.path) &&
           (route.needs == Needs::nothing ||
            (is_for_handlers(access, caller) && rule_of(route.method, route.path)));
  };
  if (caller || (access.is_locked() && std::ranges::any_of(all_routes(), is_open))) return {};
  if (!is_for_handlers(access, caller)) return fail(caller.error());
  return fail(
      Code::unauthorized,
      "the project's auth handlers govern no such route, so it needs RESPOOL_API_KEY or a key made with it");
}

void dispatch(Engine& engine, Access& access, http::Request request, http::ResponderPtr responder,
              const Caller* known) {
  for (const Route& route : all_routes()) {
    auto parameters = route.method == request.method ? match(route.path, request.path) : std::nullopt;
    if (!parameters) continue;
    responder = metered(std::move(responder), engine.metrics(), route.method, route.path);
    Exchange exchange{
        engine, access, {Role::read_only}, std::move(request), std::move(responder), std::move(*parameters)};
    if (const auto served = serve(route, exchange, known); !served)
      exchange.responder->respond(response_for(served.error()));
    return;
  }
  const std::string message =
      fmt::format("there is no route {} /{}", request.method, fmt::join(request.path, "/"));
  engine.metrics().request_ended("", "", 404, Metrics::now());
  responder->respond(response_for({Code::not_found, message}));
}

}  // namespace respool
