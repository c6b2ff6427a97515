#include <fmt/format.h>

#include "gateway/agent_server/listing.h"
#include "gateway/routes.h"
#include "graph/run_body.h"

namespace respool {
namespace {

/// Sends `command` to the path's thread if all its fields were sound.
template <class Command>
Result<> ask_thread(Exchange& exchange, Fields& fields, Command command) {
  const Excerpt excerpt(exchange, fields);
  RESPOOL_CHECK(fields.status());
  exchange.engine.send(exchange.thread(), std::move(command), excerpt.before(exchange.json_reply()));
  return {};
}

std::optional<ThreadLife> read_life(Fields& fields) {
  if (!fields.has("ttl")) return std::nullopt;
  Fields life = fields.any("ttl").is_object() ? fields.child("ttl") : fields;
  const Duration ttl = from_seconds(60 * life.number("ttl", 0, 0, kMaxDelaySeconds / 60));
  if (ttl <= Duration(0)) life.refuse("ttl", "must be a number of minutes above zero");
  return ThreadLife{ttl, read_expiry_strategy(life)};
}

NodeEdit read_node_edit(Fields update) {
  Fields command = update.child("command");
  if (command.has("resume")) command.refuse("resume", "has no question to answer in a superstep");
  return {update.required_text("as_node"), overlaid(update.object("values"), command.object("update")),
          read_destinations(command)};
}

std::vector<Superstep> read_supersteps(Fields& fields) {
  std::vector<Superstep> supersteps;
  std::size_t count = 0;
  for (Fields& superstep : fields.children("supersteps")) {
    Superstep& edits = supersteps.emplace_back();
    for (Fields& update : superstep.children("updates")) edits.push_back(read_node_edit(update));
    count += edits.size();
  }
  if (count > kMaxBatchOperations)
    fields.refuse("supersteps", fmt::format("are limited to {} updates", kMaxBatchOperations));
  return supersteps;
}

Result<> create_thread(Exchange& exchange) {
  Fields fields(exchange.body);
  exchange.parameters = {fields.text("thread_id", Stamp::fresh().uuid())};
  return ask_thread(
      exchange, fields,
      CreateThread{fields.object("metadata"), is_chosen(fields, "if_exists", "raise", "do_nothing"),
                   read_life(fields), read_supersteps(fields)});
}

Result<> patch_thread(Exchange& exchange) {
  Fields fields(exchange.body);
  PatchThread command{fields.object("metadata"), read_life(fields)};
  if (http::find(exchange.request.headers, "prefer").find("return=minimal") == std::string_view::npos)
    return ask_thread(exchange, fields, std::move(command));
  RESPOOL_CHECK(fields.status());
  exchange.engine.send(exchange.thread(), std::move(command),
                       [reply = exchange.empty_reply()](const Result<JsonText>& thread) {
                         reply(thread.map([](const JsonText& /*unwanted*/) {}));
                       });
  return {};
}

Result<> copy_thread(Exchange& exchange) {
  const ThreadAddress source = exchange.thread();
  const ThreadAddress target = exchange.caller.thread(Stamp::fresh().uuid());
  // Copying no thread makes none.
  const Callback<JsonText> reply = [id = source.id, reply = exchange.json_reply()](Result<JsonText> copy) {
    reply(!copy && copy.error().code == Code::not_found ? fail(no_thread(id)) : std::move(copy));
  };
  const Json marks = exchange.caller.clearance ? member(exchange.body, "metadata") : Json();  // by a handler
  exchange.engine.copy_thread(source, target.id,
                              [&engine = exchange.engine, target, marks, reply](const Result<>& copied) {
                                if (!copied) return reply(fail(copied.error()));
                                marks.empty() ? engine.send(target, GetThread(), reply)
                                              : engine.send(target, PatchThread{marks}, reply);
                              });
  return {};
}

Result<> get_thread(Exchange& exchange) {
  exchange.engine.send(exchange.thread(), GetThread(), exchange.json_reply());
  return {};
}

Result<> delete_thread(Exchange& exchange) {
  const ThreadAddress thread = exchange.thread();
  exchange.engine.threads().prune(
      thread.space, {thread.id}, ExpiryStrategy::delete_thread,
      [id = thread.id, reply = exchange.empty_reply()](const Result<std::size_t>& count) {
        if (!count) return reply(fail(count.error()));
        reply(*count > 0 ? Result<>() : fail(no_thread(id)));
      },
      thread.clearance);
  return {};
}

Result<> get_state(Exchange& exchange) {
  Fields fields(exchange.body);
  GetState query{.subgraphs = exchange.query_flag("subgraphs")};
  if (exchange.parameters.size() > 1) query.at.id = {exchange.parameters[1]};
  return ask_thread(exchange, fields, std::move(query));
}

Result<> get_state_at(Exchange& exchange) {
  Fields fields(exchange.body);
  return ask_thread(exchange, fields, GetState{read_checkpoint(fields), fields.flag("subgraphs")});
}

Result<> update_state(Exchange& exchange) {
  Fields fields(exchange.body);
  return ask_thread(exchange, fields,
                    UpdateState{fields.any("values"), fields.text("as_node"), read_checkpoint(fields)});
}

/// Clients give an id, a checkpoint, or a config that holds one.
CheckpointId read_before(Fields& fields) {
  if (!fields.any("before").is_object()) return {fields.text("before")};
  Fields before = fields.child("before");
  CheckpointId id{before.text("checkpoint_id", before.child("configurable").text("checkpoint_id"))};
  if (!id) before.refuse("checkpoint_id", "is required");
  return id;
}

Result<> get_history(Exchange& exchange) {
  const Json given = exchange.request.method == "GET" ? exchange.query() : std::move(exchange.body);
  Fields fields(given);
  return ask_thread(exchange, fields,
                    GetHistory{read_checkpoint(fields), read_before(fields), fields.object("metadata"),
                               read_limit(fields)});
}

}  // namespace

Routes thread_routes() {
  return {
      {"POST", "/threads", create_thread},

      {"GET", "/threads/*", get_thread},
      {"PATCH", "/threads/*", patch_thread},
      {"DELETE", "/threads/*", delete_thread},
      {"POST", "/threads/*/copy", copy_thread},
      {"GET", "/threads/*/state", get_state},
      {"GET", "/threads/*/state/*", get_state},
      {"POST", "/threads/*/state/checkpoint", get_state_at, Needs::reader},
      {"POST", "/threads/*/state", update_state},
      {"PATCH", "/threads/*/state", patch_thread},
      {"GET", "/threads/*/history", get_history},
      {"POST", "/threads/*/history", get_history, Needs::reader},
  };
}

}  // namespace respool
