#include "gateway/agent_server/streams/commands.h"

#include <algorithm>

#include <fmt/format.h>

#include "gateway/agent_server/run_request.h"
#include "gateway/agent_server/streams/wire_names.h"

namespace respool {
namespace {

using Done = Callback<JsonText>;

std::string_view protocol_code_of(Code code) {
  switch (code) {
    case Code::no_such_interrupt:
    case Code::no_such_subscription:
    case Code::unknown_command:
    case Code::not_supported: return name_of(code);
    case Code::unauthorized:
    case Code::forbidden: return "permission_denied";
    case Code::invalid_argument:
    case Code::invalid_update:
    case Code::not_found:
    case Code::thread_busy:
    case Code::too_large: return "invalid_argument";
    default: return "unknown_error";
  }
}

/// Answers with what `convert` makes of a query's JSON.
template <class Convert>
Done converting(Done done, Convert convert) {
  return [done = std::move(done), convert](const Result<JsonText>& found) {
    done(found.map([&](const JsonText& text) { return to_text(convert(from_text(text))); }));
  };
}

/// Makes a run's body of a command's `params`, given the thread, which is null if there is none.
using BodyMaker = Result<Json> (*)(Json params, const Json& thread);

Result<> queue_run(Exchange& exchange, BodyMaker make_body, const Result<JsonText>& thread,
                   const Done& done) {
  if (!thread && thread.error().code != Code::not_found) return fail(thread.error());
  RESPOOL_TRY(body, make_body(std::move(exchange.body["params"]), thread ? from_text(*thread) : Json()));
  exchange.body = std::move(body);
  RESPOOL_TRY(request, read_run(exchange));
  StartRun& run = request.command;
  run.waits = false;
  // Any channel may be subscribed to later. These two are the ones that a run yields only if it is asked to.
  run.listener.streaming = {
      {StreamMode::values, StreamMode::messages_tuple, StreamMode::custom}, false, true, true};
  exchange.engine.send(exchange.thread(), std::move(run), [done](const Result<RunResult>& queued) {
    done(queued.map([](const RunResult& result) { return to_text({{"run_id", result.id.text}}); }));
  });
  return {};
}

Result<> start_commanded_run(Exchange& exchange, BodyMaker make_body, const Done& done) {
  RESPOOL_CHECK(exchange.caller.check(Needs::writer));
  const auto kept = std::make_shared<Exchange>(std::move(exchange));
  kept->engine.send(kept->thread(), GetThread{.with_values = false},
                    [kept, make_body, done](const Result<JsonText>& thread) {
                      if (const auto queued = queue_run(*kept, make_body, thread, done); !queued)
                        done(fail(queued.error()));
                    });
  return {};
}

bool waits_for_answer(const Json& thread) {
  return text_member(thread, "status") == "interrupted" && !member(thread, "interrupts").empty();
}

/// On a thread that waits for an answer, the input is that answer, unless the run forks or cuts in.
Result<Json> start_body(Json params, const Json& thread) {
  if (params.contains("multitaskStrategy")) params.emplace("multitask_strategy", params["multitaskStrategy"]);
  params.emplace("if_not_exists", "create");
  const bool forks = !text_member(member(member(params, "config"), "configurable"), "checkpoint_id").empty();
  if (waits_for_answer(thread) && !forks && !member(params, "input").is_null())
    params["command"] = {{"resume", std::exchange(params["input"], nullptr)}};
  return params;
}

bool is_asking(const Json& thread, std::string_view interrupt) {
  return std::ranges::any_of(member(thread, "interrupts"), [&](const Json& of_task) {
    return std::ranges::any_of(of_task,
                               [&](const Json& asked) { return text_member(asked, "id") == interrupt; });
  });
}

Result<Json> respond_body(Json params, const Json& thread) {
  Fields fields(params);
  Json answers = Json::object();
  for (Fields& one : fields.has("responses") ? fields.children("responses") : std::vector{fields})
    answers[one.required_text("interrupt_id")] = one.any("response");
  if (answers.empty()) fields.refuse("responses", "must not be empty");
  RESPOOL_CHECK(fields.status());
  for (const auto& answer : answers.items()) {
    if (!is_asking(thread, answer.key()))
      return fail(Code::no_such_interrupt,
                  fmt::format("no interrupt with the id {} is pending", answer.key()));
  }
  params["command"] = {
      {"resume", answers}, {"update", member(params, "update")}, {"goto", member(params, "goto")}};
  params.emplace("assistant_id", member(member(thread, "metadata"), "assistant_id"));
  return params;
}

/// A run of the assistant that the thread last had.
Result<Json> body_for_last_assistant(const Json& params, const Json& thread) {
  const Json& assistant = member(member(thread, "metadata"), "assistant_id");
  if (assistant.is_null()) return fail(Code::not_found, "the thread has had no run; begin with run.start");
  return Json{
      {"assistant_id", assistant}, {"input", member(params, "input")}, {"config", member(params, "config")}};
}

Result<Json> fork_body(Json params, const Json& thread) {
  Fields fields(params);
  const std::string checkpoint = fields.required_text("checkpoint_id");
  RESPOOL_CHECK(fields.status());
  RESPOOL_TRY(body, body_for_last_assistant(params, thread));
  body["checkpoint_id"] = checkpoint;
  return std::move(body);
}

/// The message is the input of a run that waits its turn, so that no step under way is lost.
Result<Json> inject_body(Json params, const Json& thread) {
  Fields fields(params);
  Fields message = fields.child("message");
  message.required_text("role");
  if (!fields.texts("namespace").empty())
    fields.refuse("namespace", "must be empty; a subgraph takes no input");
  RESPOOL_CHECK(fields.status());
  if (waits_for_answer(thread))
    return fail(Code::thread_busy, "the thread waits for an answer; give it with input.respond");
  params["input"] = {{"messages", Json::array({params["message"]})}};
  return body_for_last_assistant(params, thread);
}

Result<> fork_command(Exchange& exchange, const Done& done) {
  const auto with_thread = [thread = exchange.parameters[0]](Json result) {
    result["thread_id"] = thread;
    return result;
  };
  return start_commanded_run(exchange, fork_body, converting(done, with_thread));
}

CheckpointRef read_namespace(Fields& params) {
  return {fmt::format("{}", fmt::join(params.texts("namespace"), "|"))};
}

Result<> get_state_command(Exchange& exchange, Fields& params, const Done& done) {
  const GetState query{read_namespace(params)};
  const auto convert = [keys = params.texts("keys"), is_all = !params.has("keys")](const Json& state) {
    Json result = {{"values", Json::object()}};
    for (const auto& item : state["values"].items()) {
      if (is_all || std::ranges::count(keys, item.key()) > 0) result["values"][item.key()] = item.value();
    }
    if (const Json& at = state["checkpoint"]; at.is_object())
      result["checkpoint"] = {{"id", at["checkpoint_id"]}, {"ns", at["checkpoint_ns"]}};
    return result;
  };
  RESPOOL_CHECK(params.status());
  exchange.engine.send(exchange.thread(), query, converting(done, convert));
  return {};
}

Json summaries_of(const Json& history) {
  Json summaries = Json::array();
  for (const Json& state : history) {
    summaries.push_back({{"id", state["checkpoint_id"]},
                         {"timestamp", state["created_at"]},
                         {"step", member(state["metadata"], "step")},
                         {"metadata", state["metadata"]}});
  }
  return {{"checkpoints", summaries}};
}

Result<> list_checkpoints_command(Exchange& exchange, Fields& params, const Done& done) {
  const GetHistory query{
      .at = read_namespace(params), .before = {params.text("before")}, .limit = read_limit(params)};
  RESPOOL_CHECK(params.status());
  exchange.engine.send(exchange.thread(), query, converting(done, summaries_of));
  return {};
}

std::string_view phase_of_state(const Json& state) {
  if (std::ranges::any_of(state["tasks"], [](const Json& task) { return !task["error"].is_null(); }))
    return "failed";
  if (!state["interrupts"].empty()) return "interrupted";
  return state["next"].empty() ? "completed" : "running";
}

/// A graph, with the subgraphs that it is in the middle of.
Json tree_of(const Json& state, const Json& name) {
  Json tree = {{"namespace", segments_of(text_member(state["checkpoint"], "checkpoint_ns"))},
               {"status", phase_of_state(state)},
               {"graph_name", name},
               {"children", Json::array()}};
  for (const Json& task : state["tasks"]) {
    if (task["state"].is_object()) tree["children"].push_back(tree_of(task["state"], task["name"]));
  }
  return tree;
}

Json whole_tree_of(const Json& state) {
  return {{"tree", tree_of(state, text_member(state["metadata"], "graph_id"))}};
}

Result<> route_command(Exchange& exchange, const Done& done) {
  Fields command(exchange.body);
  const std::string method = command.required_text("method");
  Fields params = command.child("params");
  RESPOOL_CHECK(command.status());
  if (method == "run.start") return start_commanded_run(exchange, start_body, done);
  if (method == "input.respond") return start_commanded_run(exchange, respond_body, done);
  if (method == "input.inject") return start_commanded_run(exchange, inject_body, done);
  if (method == "state.fork") return fork_command(exchange, done);
  if (method == "state.get") return get_state_command(exchange, params, done);
  if (method == "state.listCheckpoints") return list_checkpoints_command(exchange, params, done);
  if (method == "agent.getTree") {
    exchange.engine.send(exchange.thread(), GetState{.subgraphs = true}, converting(done, whole_tree_of));
    return {};
  }
  static const std::map<std::string, std::string_view, std::less<>> others = {
      {"subscription.subscribe", "needs a WebSocket; or POST the filter to stream/events"},
      {"subscription.unsubscribe", "needs a WebSocket"},
      {"subscription.reconnect", "is not supported; subscribe with \"since\""}};
  const auto other = others.find(method);
  if (other == others.end())
    return fail(Code::unknown_command, fmt::format("there is no command \"{}\"", method));
  return fail(Code::not_supported, fmt::format("{} {}", method, other->second));
}

}  // namespace

void perform_command(Exchange exchange, Callback<JsonText> done) {
  if (const auto routed = route_command(exchange, done); !routed) done(fail(routed.error()));
}

JsonText command_reply(const Json& id, const Result<JsonText>& result) {
  JsonWriter out;
  out.begin_object().key("type").text(result ? "success" : "error").key("id").json(id);
  if (result) return out.key("result").raw(*result).end_object().take();
  const Error& error = result.error();
  out.key("error").text(protocol_code_of(error.code)).key("code").text(name_of(error.code));
  return out.key("message").text(error.message).end_object().take();
}

}  // namespace respool
