#pragma once

#include "graph/thread.h"

// What LangGraph's own channels and writes mean, so that a client's thread reads like any other.
namespace respool {

inline constexpr std::int64_t kErrorWriteIndex = -1;
inline constexpr std::int64_t kInterruptWriteIndex = -3;

/// A client's checkpoint with its next tasks, their results, questions and failures, and only the user's
/// channels. A task that has saved nothing yet has no id.
Checkpoint native_form(const Checkpoint& checkpoint);

/// The client's run that begins with this checkpoint, if one does. `parent` is null if there is none.
std::optional<RunSeen> run_begun_by(const Thread& thread, const CheckpointHeader& header,
                                    const Checkpoint* parent);

/// What a task's writes say of its thread: `idle` unless it has stopped on a question or an error.
ThreadStatus status_after(const std::vector<SavedWrite>& writes);

}  // namespace respool
