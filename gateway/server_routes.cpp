#include "actors/cluster/cluster.h"
#include "gateway/access/secrets.h"
#include "gateway/agent_server/namespaces.h"
#include "gateway/openapi/openapi.h"
#include "gateway/routes.h"

namespace respool {
namespace {

Result<> ok(Exchange& exchange) {
  if (exchange.engine.is_draining()) return fail(Code::unavailable, "the server is stopping");
  if (const Cluster* cluster = exchange.engine.cluster()) RESPOOL_CHECK(cluster->check_ready());
  exchange.json_reply()(R"({"ok":true})");
  return {};
}

Result<> info(Exchange& exchange) {
  const Json flags = {{"assistants", true}, {"crons", true}, {"strict_resume", true}, {"langsmith", false}};
  exchange.json_reply()(to_text({{"server", "respool"},
                                 {"version", RESPOOL_VERSION},
                                 {"flags", flags},
                                 {"graphs", exchange.engine.graphs().names()}}));
  return {};
}

Result<> openapi(Exchange& exchange) {
  static const std::string document = to_text(openapi_document(all_routes()));
  exchange.json_reply()(document);
  return {};
}

Result<> stats(Exchange& exchange) {
  const auto [actors, bytes, lag, vector_lag] = exchange.engine.stats();
  exchange.json_reply()(to_text({{"live_actors", actors},
                                 {"resident_bytes", bytes},
                                 {"projection_lag", lag},
                                 {"vector_index_lag", vector_lag}}));
  return {};
}

Result<> metrics(Exchange& exchange) {
  exchange.responder->respond({.body = exchange.engine.metrics().exposition(exchange.engine.stats()),
                               .headers = {{"content-type", "text/plain; version=0.0.4; charset=utf-8"}}});
  return {};
}

Result<> outside_services(Exchange& exchange) {
  const auto [models, tools, embedding_model] = exchange.engine.outside_services();
  exchange.json_reply()(to_text({{"models", models},
                                 {"tools", tools},
                                 {"embedding_service", embedding_model ? Json(*embedding_model) : Json()}}));
  return {};
}

template <class Address>
Result<> read_records(Exchange& exchange, const Address& address) {
  const Json query = exchange.query();
  Fields fields(query);
  const ReadRecords command{.after = static_cast<std::uint64_t>(fields.integer("after", 0, 0, INT64_MAX)),
                            .limit = read_limit(fields, 100),
                            .waits = exchange.query_flag("wait")};
  RESPOOL_CHECK(fields.status());
  const auto show = [role = exchange.caller.role, reply = exchange.json_reply()](Result<JsonText> records) {
    reply(records ? records_for(role, std::move(*records)) : records);
  };
  exchange.engine.send(address, command, show);
  return {};
}

Result<> thread_events(Exchange& exchange) { return read_records(exchange, exchange.thread()); }

Result<> cron_events(Exchange& exchange) {
  return read_records(exchange, CronAddress{exchange.parameters[0], exchange.caller.space});
}

Result<> namespace_events(Exchange& exchange) {
  return read_records(exchange,
                      NamespaceAddress{dotted_labels(exchange.parameters[0]), exchange.caller.space});
}

}  // namespace

Routes server_routes() {
  return {
      {"GET", "/ok", ok, Needs::nothing},
      {"GET", "/info", info},
      {"GET", "/openapi.json", openapi},
      {"GET", "/metrics", metrics, Needs::key},
      {"GET", "/respool/stats", stats, Needs::key},
      {"GET", "/respool/services", outside_services, Needs::key},
      {"GET", "/respool/threads/*/events", thread_events, Needs::key},
      {"GET", "/respool/crons/*/events", cron_events, Needs::key},
      {"GET", "/respool/namespaces/*/events", namespace_events, Needs::key},
  };
}

}  // namespace respool
