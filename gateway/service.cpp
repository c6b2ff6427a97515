#include "gateway/service.h"

#include <fmt/format.h>

#include "actors/cluster/cluster.h"
#include "gateway/access/digest.h"
#include "gateway/routes.h"
#include "gateway/worker_requests.h"

namespace respool {
namespace {

Result<> check_advertised(const ServiceOptions& options) {
  const std::optional<ClusterOptions>& cluster = options.engine.cluster;
  if (!cluster || (cluster->advertise.empty() && http::is_loopback(options.host))) return {};
  if (!origin_of(cluster->advertise))
    return fail(Code::invalid_argument,
                "--advertise must be the http or https URL at which the other nodes reach this one");
  return {};
}

}  // namespace

Result<std::unique_ptr<Service>> Service::start(ServiceOptions options) {
  // What the handlers do not govern is then closed to all.
  if (options.api_key.empty() && options.access.has_handlers) options.api_key = random_hex<32>();
  if (options.api_key.empty() && !http::is_loopback(options.host)) {
    return fail(
        Code::invalid_argument,
        fmt::format("serving on {} would let others read every conversation; set RESPOOL_API_KEY first",
                    options.host));
  }
  RESPOOL_CHECK(check_advertised(options));
  const std::string advertised = options.engine.cluster.value_or(ClusterOptions()).advertise;
  RESPOOL_TRY(engine, Engine::open(std::move(options.engine)));
  RESPOOL_TRY(access, Access::open(options.api_key, options.access, engine->store()));
  const auto refusal_of = [&access = *access, &metrics = engine->metrics()](
                              const http::Request& request) -> std::optional<http::Response> {
    const auto allowed = screen(access, request);
    if (allowed) return std::nullopt;
    http::Response refusal = response_for(allowed.error());
    metrics.request_ended("", "", refusal.status, Metrics::now());
    return refusal;
  };
  const auto handle = [&engine = *engine, &access = *access](http::Request request,
                                                             http::ResponderPtr responder) {
    dispatch(engine, access, std::move(request), std::move(responder));
  };
  RESPOOL_TRY(server, http::Server::start({.host = options.host,
                                           .port = options.port,
                                           .screen = refusal_of,
                                           .handle = handle,
                                           .outlasts_drain = is_of_link,
                                           .cors = options.access.cors,
                                           .max_body_bytes = options.max_body_bytes,
                                           .body_budget_bytes = options.body_budget_bytes}));
  if (options.is_announced)
    engine->note_address(options.announces_key ? server->url() + " " + options.api_key : server->url());
  if (engine->python()) serve_workers(*engine, *access);
  auto service = std::make_unique<Service>();
  service->access_ = std::move(access);
  service->engine_ = std::move(engine);
  service->server_ = std::move(server);
  if (Cluster* cluster = service->engine_->cluster()) {
    RESPOOL_CHECK(cluster->join(advertised.empty() ? service->url() : advertised, !options.api_key.empty(),
                                [&keys = service->access_->keys()] { return keys.load(); }));
  }
  return service;
}

void Service::drain(std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  engine_->drain(deadline);
  server_->drain(deadline);
}

}  // namespace respool
