#include <fmt/format.h>

#include "events/limits.h"
#include "gateway/access/secrets.h"
#include "gateway/agent_server/listing.h"
#include "gateway/agent_server/run_request.h"
#include "gateway/routes.h"

namespace respool {
namespace {

CronAddress cron_of(const Exchange& exchange) {
  return {exchange.parameters.at(0), exchange.caller.space, exchange.caller.clearance};
}

Callback<JsonText> cron_reply(const Exchange& exchange) {
  return [reply = exchange.json_reply(), role = exchange.caller.role](const Result<JsonText>& cron) {
    reply(cron.map([role](const JsonText& text) { return to_text(cron_for(role, from_text(text))); }));
  };
}

/// Each firing is the caller's whatever the config says, but a config that names another is a mistake.
Result<> check_cron_user(const Exchange& exchange) {
  Fields fields(exchange.body);
  Json configurable = fields.child("config").object("configurable");
  RESPOOL_CHECK(fields.status());
  return bind_user(configurable, exchange.caller.user);
}

/// Firings are no requests, so without this a token would get round its rate by making crons.
void check_room_for_cron(Engine& engine, const Caller& caller, const Callback<>& done) {
  if (caller.role != Role::user) return done(Result<>());
  engine.crons().list({.space = caller.space}, [done](const Result<std::vector<Json>>& crons) {
    if (!crons) return done(fail(crons.error()));
    if (crons->size() < kMaxCronsPerUser) return done(Result<>());
    done(fail(Code::too_large, fmt::format("a user may have {} crons; delete one first", kMaxCronsPerUser)));
  });
}

Result<> create_cron(Exchange& exchange) {
  RESPOOL_CHECK(check_cron_user(exchange));
  Fields fields(exchange.body);
  fields.required_text("assistant_id");
  RESPOOL_CHECK(fields.status());
  CronSpec basis{.assistants = assistants_of(exchange.caller), .user = exchange.caller.user};
  if (!exchange.parameters.empty()) {
    RESPOOL_TRY(thread, ThreadId::parse(exchange.parameters[0]));
    basis.thread = std::move(thread);
  }
  const auto create = [&engine = exchange.engine, caller = exchange.caller, basis = std::move(basis),
                       body = std::move(exchange.body), reply = cron_reply(exchange)](const Result<>& room) {
    room ? engine.crons().create(caller.space, basis, body, reply, caller.clearance)
         : reply(fail(room.error()));
  };
  check_room_for_cron(exchange.engine, exchange.caller, create);
  return {};
}

Result<> get_cron(Exchange& exchange) {
  const CronAddress address = cron_of(exchange);
  if (address.id.empty()) return fail(no_cron());
  exchange.engine.crons().list({.space = address.space, .id = address.id, .clearance = address.clearance},
                               [reply = cron_reply(exchange)](const Result<std::vector<Json>>& found) {
                                 if (!found) return reply(fail(found.error()));
                                 found->empty() ? reply(fail(no_cron())) : reply(to_text(found->front()));
                               });
  return {};
}

Result<> patch_cron(Exchange& exchange) {
  RESPOOL_CHECK(check_cron_user(exchange));
  exchange.engine.crons().update(cron_of(exchange), std::move(exchange.body), cron_reply(exchange));
  return {};
}

Result<> delete_cron(Exchange& exchange) {
  exchange.engine.crons().remove(cron_of(exchange), exchange.empty_reply());
  return {};
}

Result<> list_crons(Exchange& exchange, Fields& fields, Callback<std::vector<Json>> reply) {
  CronQuery query{.space = exchange.caller.space,
                  .thread = {fields.text("thread_id")},
                  .assistant = fields.text("assistant_id"),
                  .metadata = fields.object("metadata"),
                  .clearance = exchange.caller.clearance};
  if (fields.has("enabled")) query.enabled = fields.flag("enabled");
  RESPOOL_CHECK(fields.status());
  const auto show = [role = exchange.caller.role, reply = std::move(reply)](Result<std::vector<Json>> crons) {
    if (!crons) return reply(std::move(crons));
    for (Json& cron : *crons) cron = cron_for(role, std::move(cron));
    reply(std::move(crons));
  };
  exchange.engine.crons().list(std::move(query), show);
  return {};
}

Result<> search_crons(Exchange& exchange) {
  Fields fields(exchange.body);
  const Names orders = {"cron_id",    "assistant_id",  "thread_id", "created_at",
                        "updated_at", "next_run_date", "end_time"};
  return list_crons(exchange, fields, page_reply(exchange, fields, orders));
}

Result<> count_crons(Exchange& exchange) {
  Fields fields(exchange.body);
  return list_crons(exchange, fields, count_reply(exchange));
}

}  // namespace

Routes cron_routes() {
  return {
      {"POST", "/runs/crons", create_cron},
      {"POST", "/threads/*/runs/crons", create_cron},
      {"POST", "/runs/crons/search", search_crons, Needs::reader},
      {"POST", "/runs/crons/count", count_crons, Needs::reader},
      {"GET", "/runs/crons/*", get_cron},
      {"PATCH", "/runs/crons/*", patch_cron},
      {"DELETE", "/runs/crons/*", delete_cron},
  };
}

}  // namespace respool
