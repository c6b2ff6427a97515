#include "gateway/agent_server/run_events.h"
#include "gateway/routes.h"
#include "graph/views.h"

namespace respool {
namespace {

/// Reads the body. A run that is given no thread gets one of its own, which ends with it.
Result<RunRequest> read_run(Exchange& exchange) {
  RESPOOL_TRY(request, read_run_request(exchange.body));
  if (exchange.parameters.empty()) {
    exchange.parameters = {Stamp::fresh().uuid()};
    request.command.creates_thread = true;
    request.command.deletes_thread = !request.keeps_thread;
  }
  return std::move(request);
}

http::Fields location_of(const ThreadAddress& thread, const RunId& run) {
  return {{"content-location", "/threads/" + http::url_encode(thread.id.text) + "/runs/" + run.text}};
}

/// What to do once the run is accepted, so that it is cancelled if its client leaves.
std::function<void(const RunId&)> disconnect_watch(const Exchange& exchange, const RunRequest& request) {
  if (!request.cancels_on_disconnect) return nullptr;
  return [&engine = exchange.engine, responder = exchange.responder,
          thread = exchange.thread()](const RunId& run) {
    responder->on_disconnect(
        [&engine, thread, run] { engine.send(thread, CancelRun{run}, [](const Result<>&) {}); });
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

Result<> stream_run(Exchange& exchange) {
  RESPOOL_TRY(request, read_run(exchange));
  const auto events = std::make_shared<RunEvents>(exchange.responder, request);
  Listener& listener = request.command.listener;
  listener.on_accepted = [events, thread = exchange.thread(),
                          watch = disconnect_watch(exchange, request)](const RunId& run) {
    events->begin(run, location_of(thread, run));
    if (watch) watch(run);
  };
  listener.on_event = [events](const RunEvent& event) { events->send(event); };
  exchange.engine.send(exchange.thread(), std::move(request.command),
                       [events](const Result<RunResult>& result) { events->end(result); });
  return {};
}

Result<> create_run(Exchange& exchange) {
  RESPOOL_TRY(request, read_run(exchange));
  request.command.waits = false;
  const auto reply = [responder = exchange.responder, thread = exchange.thread()](Result<RunResult> queued) {
    if (!queued) return responder->respond(response_for(queued.error()));
    responder->respond({.body = std::move(queued->description), .headers = location_of(thread, queued->id)});
  };
  exchange.engine.send(exchange.thread(), std::move(request.command), reply);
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
  RESPOOL_CHECK(fields.status());
  exchange.engine.send(exchange.thread(), command, exchange.json_reply());
  return {};
}

Result<> join_run(Exchange& exchange) {
  exchange.engine.send(exchange.thread(), JoinRun{run_of(exchange)}, output_reply(exchange));
  return {};
}

Result<> cancel_run(Exchange& exchange) {
  const Json query = exchange.query();
  Fields fields(query);
  fields.choice("action", {"interrupt"});
  RESPOOL_CHECK(fields.status());
  exchange.engine.send(exchange.thread(), CancelRun{run_of(exchange)},
                       exchange.empty_reply(exchange.query_flag("wait") ? 204 : 202));
  return {};
}

}  // namespace

Routes run_routes() {
  return {
      {"POST", "/threads/*/runs/wait", wait_for_run}, {"POST", "/threads/*/runs/stream", stream_run},
      {"POST", "/threads/*/runs", create_run},        {"POST", "/runs/wait", wait_for_run},
      {"POST", "/runs/stream", stream_run},           {"POST", "/runs", create_run},
      {"GET", "/threads/*/runs", list_runs},          {"GET", "/threads/*/runs/*", get_run},
      {"GET", "/threads/*/runs/*/join", join_run},    {"POST", "/threads/*/runs/*/cancel", cancel_run},
  };
}

}  // namespace respool
