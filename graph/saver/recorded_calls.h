#pragma once

#include "events/fields.h"
#include "graph/saver/calls.h"

// The calls that a client's graph made to the outside, kept as its tasks' effects.
namespace respool {

/// Adds a task's next effect of that kind, unless it has one with the very same request. The checkpoint need
/// not have arrived yet.
struct RecordCall {
  using Reply = void;
  std::optional<Time> incarnation;
  TaskRef task;
  EffectKind kind = EffectKind::model;
  Effect effect;
};

/// A JSON array of the calls that were made in the step from one checkpoint.
struct ListCalls {
  using Reply = JsonText;
  CheckpointRef at;
};

/// Reads "request", "system", "messages", "result" and "error". The values of "context", and the secrets in
/// "configurable", are masked in all but the result. The members of "notes" then join the request as they
/// are.
Effect read_call(Fields& fields, EffectKind kind);
JsonText call_json(const Effect& call);

Result<ThreadEvents> decide(const Thread& thread, const RecordCall& command, const Setting& setting);
Result<JsonText> look_up(const Thread& thread, const ListCalls& query, const Setting& setting);

inline bool needs_past(const Thread& thread, const RecordCall& command) {
  return thread.may_have_left_out(command.task.checkpoint);
}
inline bool needs_past(const Thread& /*thread*/, const ListCalls& /*query*/) { return true; }

}  // namespace respool
