#include <algorithm>

#include <fmt/format.h>

#include "actors/each.h"
#include "gateway/agent_server/listing.h"
#include "gateway/agent_server/run_request.h"
#include "gateway/agent_server/streams/classic_stream.h"
#include "gateway/routes.h"
#include "graph/run_body.h"
#include "graph/views.h"

namespace respool {
namespace {

// So that a client that starts a quick run with no thread can still join it.
constexpr Duration kKeptForJoining = std::chrono::seconds(5);

http::Fields location_of(const ThreadAddress& thread, const RunId& run) {
  return {{"content-location", "/threads/" + http::url_encode(thread.id.text) + "/runs/" + run.text}};
}

/// What to do once the run is accepted, so that it is cancelled if its client leaves.
std::function<void(const RunId&)> disconnect_watch(const Exchange& exchange, const RunRequest& request) {
  if (!request.cancels_on_disconnect) return nullptr;
  return [responder = exchange.responder, cancel = run_canceller(exchange)](const RunId& run) {
    responder->on_disconnect([cancel, run] { cancel(run); });
  };
}

Callback<RunResult> output_reply(const Exchange& exchange) {
  return [responder = exchange.responder, thread = exchange.thread()](const Result<RunResult>& result) {
    if (!result) return responder->respond(response_for(result.error()));
    JsonWriter out;
    if (result->error) {
      out.json({{"__error__", in_band(*result->error)}});
    } else {
      write_output(out, result->values, result->interrupts);
    }
    responder->respond({.body = out.take(), .headers = location_of(thread, result->id)});
  };
}

Result<> wait_for_run(Exchange& exchange) {
  RESPOOL_TRY(request, read_run(exchange));
  request.command.listener.on_accepted = disconnect_watch(exchange, request);
  exchange.engine.send(exchange.thread(), std::move(request.command), output_reply(exchange));
  return {};
}

Result<StartRun> read_background_run(Exchange& exchange) {
  RESPOOL_TRY(request, read_run(exchange));
  request.command.waits = false;
  request.command.kept_for = std::max(request.command.kept_for, kKeptForJoining);
  return std::move(request.command);
}

Result<> create_run(Exchange& exchange) {
  RESPOOL_TRY(command, read_background_run(exchange));
  const auto reply = [responder = exchange.responder, thread = exchange.thread()](Result<RunResult> queued) {
    if (!queued) return responder->respond(response_for(queued.error()));
    responder->respond({.body = std::move(queued->description), .headers = location_of(thread, queued->id)});
  };
  exchange.engine.send(exchange.thread(), std::move(command), reply);
  return {};
}

struct BatchedRun {
  ThreadAddress thread;
  StartRun command;
  JsonText description;
};

Result<BatchedRun> read_batched_run(Exchange& exchange, Json& body) {
  exchange.body = in_snake_case(std::move(body));
  Fields fields(exchange.body);
  exchange.parameters = fields.has("thread_id") ? Names{fields.text("thread_id")} : Names();
  RESPOOL_CHECK(fields.status());
  RESPOOL_TRY(command, read_background_run(exchange));
  return BatchedRun{exchange.thread(), std::move(command)};
}

/// One at a time, so that those of one thread keep their order and a refusal can say which were queued.
void queue_batch(Engine& engine, const std::shared_ptr<std::vector<BatchedRun>>& runs,
                 Callback<JsonText> reply) {
  const auto queue = [&engine, runs](std::size_t index, const Callback<>& next) {
    BatchedRun& run = (*runs)[index];
    engine.send(run.thread, std::move(run.command), [&run, index, next](Result<RunResult> queued) {
      if (queued) run.description = std::move(queued->description);
      next(queued ? Result<>()
                  : fail(queued.error().code,
                         fmt::format("run {} of the batch: {}; the {} before it were queued", index,
                                     queued.error().message, index)));
    });
  };
  for_each_index(runs->size(), 1, queue, [runs, reply = std::move(reply)](const Result<>& queued) {
    JsonWriter out;
    out.begin_array();
    for (const BatchedRun& run : *runs) out.raw(run.description);
    reply(queued.map([&] { return out.end_array().take(); }));
  });
}

Result<> create_batch(Exchange& exchange) {
  Json bodies = std::move(exchange.body);
  RESPOOL_CHECK(check_batch(bodies));
  const std::string key(http::find(exchange.request.headers, "idempotency-key"));
  const auto runs = std::make_shared<std::vector<BatchedRun>>();
  for (Json& body : bodies) {
    for (auto& [name, value] : exchange.request.headers) {
      if (name == "idempotency-key" && !key.empty()) value = fmt::format("{} {}", key, runs->size());
    }
    auto run = read_batched_run(exchange, body);
    if (!run)
      return fail(run.error().code,
                  fmt::format("run {} of the batch: {}", runs->size(), run.error().message));
    runs->push_back(std::move(*run));
  }
  queue_batch(exchange.engine, runs, exchange.json_reply());
  return {};
}

RunId run_of(const Exchange& exchange) { return {exchange.parameters.at(1)}; }

Result<> get_run(Exchange& exchange) {
  exchange.engine.send(exchange.thread(), GetRun{run_of(exchange)}, exchange.json_reply());
  return {};
}

Result<> list_runs(Exchange& exchange) {
  const Json query = exchange.query();
  Fields fields(query);
  const ListRuns command{fields.choice<RunStatus>("status"), read_offset(fields), read_limit(fields)};
  const Excerpt excerpt(exchange, fields);
  RESPOOL_CHECK(fields.status());
  exchange.engine.send(exchange.thread(), command, excerpt.before(exchange.json_reply()));
  return {};
}

Result<> join_run(Exchange& exchange) {
  if (exchange.query_flag("cancel_on_disconnect")) {
    RESPOOL_CHECK(exchange.caller.check(Needs::writer));
    disconnect_watch(exchange, {.cancels_on_disconnect = true})(run_of(exchange));
  }
  exchange.engine.send(exchange.thread(), JoinRun{run_of(exchange)}, output_reply(exchange));
  return {};
}

Result<> cancel_run(Exchange& exchange) {
  const Json query = exchange.query();
  Fields fields(query);
  const bool is_taken = fields.choice("reason", {"taken"}).has_value();
  const CancelRun command{run_of(exchange), is_chosen(fields, "action", "interrupt", "rollback"),
                          is_taken ? "taken: another run has its input" : ""};
  RESPOOL_CHECK(fields.status());
  exchange.engine.send(exchange.thread(), command,
                       exchange.empty_reply(exchange.query_flag("wait") ? 204 : 202));
  return {};
}

Result<> cancel_runs(Exchange& exchange) {
  const Json query = exchange.query();
  Fields options(query);
  Fields fields(exchange.body);
  CancelRuns command{.rolls_back = is_chosen(options, "action", "interrupt", "rollback")};
  for (std::string& id : fields.texts("run_ids")) command.runs.push_back({std::move(id)});
  if (command.runs.size() > kMaxBatchRuns)
    fields.refuse("run_ids", fmt::format("is limited to {} ids", kMaxBatchRuns));
  const auto status = fields.choice("status", {"all", "pending", "running"});
  if (status > 0) command.status = status == 1 ? RunStatus::pending : RunStatus::running;
  if (!status && command.runs.empty()) fields.refuse("status", R"(or "run_ids" is required)");
  const ThreadAddress thread = exchange.caller.thread(fields.text("thread_id"));
  RESPOOL_CHECK(options.status());
  RESPOOL_CHECK(fields.status());
  if (fields.has("thread_id")) {
    exchange.engine.send(thread, std::move(command), exchange.empty_reply());
  } else {
    exchange.engine.threads().cancel_runs(thread.space, command, exchange.empty_reply(), thread.clearance);
  }
  return {};
}

Result<> delete_run(Exchange& exchange) {
  exchange.engine.send(exchange.thread(), CancelRun{.run = run_of(exchange), .rolls_back = true},
                       exchange.empty_reply());
  return {};
}

}  // namespace

Routes run_routes() {
  return {
      {"POST", "/threads/*/runs/wait", wait_for_run}, {"POST", "/threads/*/runs", create_run},
      {"POST", "/runs/wait", wait_for_run},           {"POST", "/runs", create_run},
      {"GET", "/threads/*/runs", list_runs},          {"GET", "/threads/*/runs/*", get_run},
      {"GET", "/threads/*/runs/*/join", join_run},    {"POST", "/threads/*/runs/*/cancel", cancel_run},
      {"DELETE", "/threads/*/runs/*", delete_run},    {"POST", "/runs/batch", create_batch},
      {"POST", "/runs/cancel", cancel_runs},
  };
}

}  // namespace respool
