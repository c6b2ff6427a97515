#pragma once

#include "events/recording.h"

// A recording's events, sorted into steps, tasks and calls. Everything points into the recording.
namespace respool {

struct CallTrace {
  const EffectRecorded* event = nullptr;
  Time began;
  Time ended;
};

/// One attempt of a task.
struct TaskTrace {
  TaskId id;
  Time began;
  Time ended;
  std::vector<CallTrace> calls;
  const ThreadEvent* ending =
      nullptr;  // TaskFinished, TaskPaused or TaskFailed; null if it was cut off, or a client's
};

/// What one run did from one checkpoint, or an edit of the state.
struct StepTrace {
  CheckpointRef from;  // no id for an edit of an empty thread
  RunId run;
  Time began;
  Time ended;
  std::vector<TaskTrace> tasks;
  const CheckpointSaved* result = nullptr;  // null if the step did not finish
};

/// In the order in which their first events were logged, so a subgraph's steps come before its task's.
std::vector<StepTrace> trace_steps(const Recording& recording);

}  // namespace respool
