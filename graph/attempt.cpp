#include "graph/attempt.h"

#include <fmt/format.h>

#include "events/fields.h"
#include "graph/reducers.h"
#include "graph/run_body.h"
#include "graph/runtime.h"

namespace respool {
namespace {

Result<> add_targets(const Graph& graph, const Destinations& destinations, std::vector<Target>& targets) {
  for (const auto& [node, arg] : destinations) {
    if (node == kEnd && !arg) continue;
    if (node == kStart || !graph.find_node(node)) {
      return fail(Code::invalid_update,
                  fmt::format("cannot go to \"{}\"{}", node, hint(node, graph.node_names())));
    }
    targets.push_back({node, arg});
  }
  return {};
}

/// Conditional edges see the state with this task's writes, and not its siblings'.
Result<> route(const Attempt& attempt, Runtime& runtime, TaskResult& result) {
  if (attempt.node->conditional_edges.empty()) return {};
  ChannelEditor editor(attempt.values);
  expire_ephemerals(*attempt.graph, editor);
  const Writes* writes = &result.writes;
  RESPOOL_CHECK(reduce(*attempt.graph, editor, {&writes, 1}));
  const State state(select(editor.channels(), *attempt.node->options.reads));
  for (const ConditionalEdge& edge : attempt.node->conditional_edges) {
    RESPOOL_CHECK(add_targets(*attempt.graph, edge.route(state, runtime), result.targets));
  }
  return {};
}

Result<Ending> run_node(const Attempt& attempt, Runtime& runtime) {
  Result<TaskResult> result;
  if (attempt.given) {
    result = *attempt.given;
  } else {
    Command command = attempt.node->run(input_of(attempt), runtime);
    if (command.to_parent) return Ending(std::move(command));
    Stamp ids(attempt.now, hash_uuid(attempt.task.text));
    result = to_result(*attempt.graph, command.update, command.go_to, ids);
  }
  if (!result) return fail(std::move(result.error()));
  RESPOOL_CHECK(route(attempt, runtime, *result));
  return Ending(std::move(*result));
}

Result<Ending> run_guarded(const Attempt& attempt, Runtime& runtime) try {
  return run_node(attempt, runtime);
} catch (const Unwinding&) {
  return Ending();  // the Runtime has set the ending
} catch (const NodeError& error) {
  return fail(error.code, error.what());
} catch (const std::exception& error) {
  return fail(Code::node_failed, error.what());
} catch (...) {
  return fail(Code::node_failed, "it threw something that is no std::exception");
}

}  // namespace

Error unknown_tool(const ToolCatalog& catalog, const std::string& name) {
  Names names;
  for (const auto& [known, tool] : catalog) names.push_back(known);
  const char* advice = name == "web_search" ? "; set TAVILY_API_KEY to have it" : "";
  return {Code::invalid_argument,
          fmt::format("there is no tool \"{}\"{}{}", name, hint(name, names), advice)};
}

std::shared_ptr<RunContext> context_for(std::string space, ThreadId thread, const RunSpec& run,
                                        Json configurable, const Json& context, const ToolCatalog& tools) {
  Mask mask;
  if (run.has_private_values) {
    Json copy = configurable;
    mask.hide(take_secrets(copy));
    mask.hide(context);
  }
  // An assistant's secrets are its operator's, and a run's errors are shown to its user.
  Json stored = json_of(run.stored_context);
  Json whole_context = overlaid(stored, context);
  mask.hide(take_secrets(stored));
  return std::make_shared<RunContext>(
      RunContext{std::move(space), std::move(thread), run.id, run.subject, std::move(configurable),
                 std::move(whole_context), std::move(mask), &tools, run.deletes_thread, run.traceparent});
}

Outcome run_attempt(const Attempt& attempt) {
  Outcome outcome{.written = attempt.written};
  Runtime runtime(attempt, outcome);
  Result<Ending> ending = run_guarded(attempt, runtime);
  if (outcome.ending) return outcome;
  if (ending) {
    outcome.ending = std::move(*ending);
  } else {
    const std::string message = fmt::format("node \"{}\": {}", attempt.node->name, ending.error().message);
    outcome.ending = Error{ending.error().code, attempt.run->mask.over(message)};
  }
  return outcome;
}

State input_of(const Attempt& attempt) {
  return attempt.arg ? State::of_send(attempt.arg)
                     : State(select(attempt.values, *attempt.node->options.reads));
}

Result<TaskResult> to_result(const Graph& graph, const Json& update, const Destinations& go_to,
                             Stamp& stamp) {
  RESPOOL_TRY(writes, to_writes(graph, update, stamp));
  TaskResult result{std::move(writes)};
  RESPOOL_CHECK(add_targets(graph, go_to, result.targets));
  return result;
}

std::string interrupt_id(const TaskId& task, std::uint32_t index) {
  return fmt::format("{:02x}", fmt::join(hash_uuid(fmt::format("{}/{}", task.text, index)), ""));
}

}  // namespace respool
