#pragma once

#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <variant>

#include "events/calls.h"
#include "events/job_calls.h"
#include "graph/graph.h"
#include "graph/privacy.h"
#include "graph/thread.h"

// One pass through a node and its conditional edges. It is a function of the Attempt alone: the same
// state and the same recorded effects give the same Outcome, on any thread and after any restart.
namespace respool {

struct ToolDeclaration {
  std::string description;
  Json parameters;          // a JSON Schema
  bool idempotent = false;  // whether a call that a crash cut off may be made again
};
using ToolCatalog = std::map<std::string, ToolDeclaration, std::less<>>;

Error unknown_tool(const ToolCatalog& catalog, const std::string& name);

/// What all tasks of a run share. It never changes, so any thread may read it.
struct RunContext {
  std::string space;
  ThreadId thread;
  RunId id;
  std::string subject;
  Json configurable;
  Json context;
  Mask mask;
  const ToolCatalog* tools = nullptr;
  bool deletes_thread = false;  // when it ends
  std::string traceparent;
};

/// `configurable` includes the secrets that `run` leaves out. `tools` must outlive the result.
std::shared_ptr<RunContext> context_for(std::string space, ThreadId thread, const RunSpec& run,
                                        Json configurable, const Json& context, const ToolCatalog& tools);

/// Asks that a `once` be noted as begun, so that it may run.
struct Permission {};

using Request = std::variant<ChatRequest, ToolRequest, StoreOperation, SubmitJob, Permission>;

struct Call {
  EffectKey key;
  Request request;
};

/// The node needs these results before it can go further.
struct Waiting {
  std::vector<Call> calls;
};

/// A Command is one for the parent graph.
using Ending = std::variant<TaskResult, Waiting, Interrupt, Command, Error>;

struct Attempt {
  std::shared_ptr<const RunContext> run;
  const Graph* graph = nullptr;
  const Node* node = nullptr;
  TaskId task;
  Blob arg;
  Channels values;
  std::int64_t step = 0;
  std::int64_t stop = 0;
  std::uint32_t number = 1;
  Time now;
  /// If set, stands for the node's result, and only its conditional edges run.
  std::optional<TaskResult> given;

  Effects effects;
  std::map<EffectKey, Blob> fetched;  // values from the store, whose effects record only their versions
  std::optional<EffectKey> permit;    // the `once` that may run now
  std::size_t written = 0;            // to the custom stream, by earlier passes
  std::function<void(std::string)> on_write;
  std::stop_token cancellation;
};

struct Outcome {
  std::optional<Ending> ending;  // always set by `run_attempt`
  Effects learned;
  std::size_t written = 0;
  std::vector<Call> answered;  // from the record, as this pass asked them; a replay compares the two
};

/// Thrown through a node by the Runtime. Not a std::exception, so that a node's own handlers let it pass.
struct Unwinding {};

/// Never throws: whatever the node throws becomes an Error.
Outcome run_attempt(const Attempt& attempt);

/// What the node is given.
State input_of(const Attempt& attempt);

/// Checks a command against `graph`, and gives it the form in which it is logged.
Result<TaskResult> to_result(const Graph& graph, const Json& update, const Destinations& go_to, Stamp& stamp);

/// Names a task's nth question, with 32 hex digits.
std::string interrupt_id(const TaskId& task, std::uint32_t index);

}  // namespace respool
