#pragma once

#include "graph/thread.h"

// What LangGraph's own channels and writes mean, so that a client's thread reads like any other.
namespace respool {

inline constexpr std::int64_t kErrorWriteIndex = -1;
inline constexpr std::int64_t kInterruptWriteIndex = -3;

/// A client's checkpoint with its next tasks, their results, questions and failures, and only the user's
/// channels. A task that has saved nothing yet has no id.
Checkpoint native_form(const Checkpoint& checkpoint);

/// The same as a reader of the thread is shown it, with what a hosted graph's worker has reported.
Checkpoint shown_form(const Thread& thread, const Checkpoint& checkpoint);
Channels shown_values(const Thread& thread, const Checkpoint& checkpoint);

/// The questions of a client's checkpoint. Those that have been answered count only `with_answered`.
std::vector<OpenQuestion> client_questions(const Checkpoint& checkpoint, bool with_answered = false);

/// Whether a step is due at a checkpoint of either kind.
bool has_next(const Checkpoint& checkpoint);

/// The client's run that begins with this checkpoint, if one does. `parent` is null if there is none.
std::optional<RunSeen> run_begun_by(const Thread& thread, const CheckpointHeader& header,
                                    const Checkpoint* parent);

/// What a task's writes say of its thread: `idle` unless it has stopped on a question or an error.
ThreadStatus status_after(const std::vector<SavedWrite>& writes);

}  // namespace respool
