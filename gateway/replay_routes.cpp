// Finding, reading, replaying, forking and moving what threads have recorded. docs/replay.md is the manual.

#include "gateway/access/secrets.h"
#include "gateway/routes.h"
#include "graph/effects.h"
#include "memory/operations.h"

namespace respool {
namespace {

std::size_t read_max_messages(Fields& fields) {
  return fields.integer("max_messages", INT32_MAX, 0, INT32_MAX);
}

/// A misspelt filter or option would otherwise be passed over, and give a wrong answer.
Result<> status_of_all(Fields& fields) {
  fields.refuse_unknown();
  return fields.status();
}

ThreadSource read_source(const Exchange& exchange, Fields& fields) {
  ThreadSource source{{fields.text("thread_id")}, exchange.caller.space};
  if (fields.has("export")) source.exported = fields.text("export");
  if (!source.thread && !source.exported) fields.refuse("thread_id", R"(or "export" is required)");
  return source;
}

std::optional<PrivateValues> read_private_values(Fields& fields) {
  PrivateValues values{fields.object("context"), fields.object("secrets")};
  return values.context.is_null() && values.secrets.is_null() ? std::nullopt
                                                              : std::optional(std::move(values));
}

void export_for_caller(const Exchange& exchange, ThreadSource source, Callback<std::string> done) {
  const auto show = [role = exchange.caller.role, done = std::move(done)](Result<std::string> exported) {
    done(exported ? export_for(role, std::move(*exported)) : exported);
  };
  exchange.engine.replays().export_thread(std::move(source), show);
}

/// A replay runs any graph on the stored context and shows what that writes. So whoever may not see secrets
/// replays the export that they would be given.
void replay_for_caller(const Exchange& exchange, ThreadSource source, ReplayOptions options) {
  Replays& replays = exchange.engine.replays();
  if (source.exported || sees_secrets(exchange.caller.role))
    return replays.replay(std::move(source), std::move(options), exchange.json_reply());
  const auto replay = [&replays, options = std::move(options),
                       reply = exchange.json_reply()](Result<std::string> exported) {
    exported ? replays.replay({.exported = std::move(*exported)}, options, reply)
             : reply(fail(exported.error()));
  };
  export_for_caller(exchange, std::move(source), replay);
}

Result<> search_runs(Exchange& exchange) {
  Fields fields(exchange.body);
  RunSearch search{{.space = exchange.caller.space,
                    .subject = fields.text("user_id"),
                    .thread = {fields.text("thread_id")},
                    .graph = fields.text("graph_id"),
                    .graph_version = fields.text("graph_version"),
                    .status = fields.choice<RunStatus>("status"),
                    .error = fields.text("error"),
                    .since = read_time(fields, "since"),
                    .until = read_time(fields, "until"),
                    .cursor = fields.text("cursor"),
                    .limit = static_cast<std::size_t>(fields.integer("limit", 10, 1, kMaxPageSize))},
                   fields.text("text")};
  if (fields.has("recalled")) {
    Fields item = fields.child("recalled");
    search.recalled = mark_of(read_place(item));
  }
  RESPOOL_CHECK(status_of_all(fields));
  exchange.engine.replays().search_runs(std::move(search), exchange.json_reply());
  return {};
}

Result<> trace_memory(Exchange& exchange) {
  Fields fields(exchange.body);
  ItemHistory item{.at = read_place(fields), .limit = 1};
  if (fields.has("version")) item.before = fields.integer("version", 0, 1, INT64_MAX - 1) + 1;
  const std::size_t limit = fields.integer("limit", 30, 1, kMaxPageSize);
  RESPOOL_CHECK(status_of_all(fields));
  exchange.engine.replays().trace_memory(exchange.caller.space, std::move(item), limit,
                                         exchange.json_reply());
  return {};
}

Result<> get_tree(Exchange& exchange) {
  exchange.engine.send(exchange.thread(), GetTree(), exchange.json_reply());
  return {};
}

Result<> inspect_checkpoint(Exchange& exchange) {
  const Json query = exchange.query();
  Fields fields(query);
  InspectCheckpoint command{{exchange.parameters[1]},
                            {std::string(http::find(exchange.request.query, "from"))},
                            static_cast<std::size_t>(fields.integer("tail", 100, 0, INT32_MAX))};
  RESPOOL_CHECK(fields.status());
  exchange.engine.send(exchange.thread(), std::move(command), exchange.json_reply());
  return {};
}

Result<> list_steps(Exchange& exchange) {
  Fields fields(exchange.body);
  ThreadSource source = read_source(exchange, fields);
  StepQuery query{
      {fields.text("run_id")}, read_offset(fields), read_limit(fields, 100), read_max_messages(fields)};
  RESPOOL_CHECK(status_of_all(fields));
  exchange.engine.replays().steps(std::move(source), std::move(query), exchange.json_reply());
  return {};
}

Result<> diff_checkpoints(Exchange& exchange) {
  Fields fields(exchange.body);
  ThreadSource source = read_source(exchange, fields);
  CheckpointId from{fields.required_text("from")};
  CheckpointId to{fields.text("to")};
  RESPOOL_CHECK(status_of_all(fields));
  exchange.engine.replays().changes(std::move(source), std::move(from), std::move(to), exchange.json_reply());
  return {};
}

Result<> replay_thread(Exchange& exchange) {
  Fields fields(exchange.body);
  ThreadSource source = read_source(exchange, fields);
  ReplayOptions options{.graph = fields.text("graph_id"),
                        .private_values = read_private_values(fields),
                        .goes_on = fields.flag("keep_going")};
  for (std::string& run : fields.texts("run_ids")) options.runs.insert({std::move(run)});
  RESPOOL_CHECK(status_of_all(fields));
  replay_for_caller(exchange, std::move(source), std::move(options));
  return {};
}

Result<> fork_thread(Exchange& exchange) {
  Fields fields(exchange.body);
  ThreadSource source = read_source(exchange, fields);
  ForkOptions options{.from = {fields.text("checkpoint_id")},
                      .run = {fields.text("run_id")},
                      .graph = fields.text("graph_id"),
                      .model = fields.text("model"),
                      .update = fields.object("update"),
                      .resume = fields.any("resume"),
                      .allowed = fields.texts("allow"),
                      .private_values = read_private_values(fields),
                      .max_messages = read_max_messages(fields)};
  if (!options.from && !options.run) fields.refuse("checkpoint_id", R"(or "run_id" is required)");
  RESPOOL_CHECK(status_of_all(fields));
  const std::stop_source client;
  exchange.responder->on_disconnect([client] { client.request_stop(); });
  exchange.engine.replays().fork(std::move(source), std::move(options), client.get_token(),
                                 exchange.json_reply());
  return {};
}

Result<> export_thread(Exchange& exchange) {
  export_for_caller(exchange, {exchange.thread().id, exchange.caller.space},
                    exchange.bytes_reply("application/x-ndjson"));
  return {};
}

Result<> import_thread(Exchange& exchange) {
  ThreadSource source{{std::string(http::find(exchange.request.query, "thread_id"))},
                      exchange.caller.space,
                      std::move(exchange.request.body)};
  exchange.engine.replays().import_thread(std::move(source), exchange.json_reply());
  return {};
}

}  // namespace

Routes replay_routes() {
  return {
      {"POST", "/respool/runs/search", search_runs, Needs::key},
      {"POST", "/respool/store/trace", trace_memory, Needs::key},
      {"GET", "/respool/threads/*/checkpoints", get_tree},
      {"GET", "/respool/threads/*/checkpoints/*", inspect_checkpoint},
      {"POST", "/respool/steps", list_steps, Needs::key},
      {"POST", "/respool/diff", diff_checkpoints, Needs::key},
      {"POST", "/respool/replay", replay_thread, Needs::key},
      {"POST", "/respool/fork", fork_thread, Needs::writer_key},
      {"GET", "/respool/threads/*/export", export_thread, Needs::key},
      {"POST", "/respool/import", import_thread, Needs::writer_key, false},
  };
}

}  // namespace respool
