#pragma once

#include "graph/thread.h"

// Questions that tasks have put to a person, and the answers that resume them.
namespace respool {

struct Question {
  TaskRef task;
  Interrupt interrupt;
};

/// What `task` is waiting to be told, itself or in its subgraph.
std::vector<Question> questions_of(const Thread& thread, const Checkpoint& checkpoint, const Task& task);
std::vector<Question> questions_at(const Thread& thread, const Checkpoint& checkpoint);

std::vector<Question> as_questions(const std::vector<OpenQuestion>& open);

using Answers = std::vector<std::pair<Question, Blob>>;
/// Gives each answer in `resume` its question, or fails if one has none.
Result<Answers> pair_answers(const std::vector<Question>& questions, const Blob& resume);

/// Records `resume`, an answer or answers by interrupt id, for the tasks that wait at `checkpoint`. An
/// answer that no question is waiting for is an error, never dropped.
Result<ThreadEvents> answer(const Thread& thread, const Checkpoint& checkpoint, const Blob& resume);

/// The same for `fork`, a fresh child of `checkpoint`, where a question may be answered anew.
Result<ThreadEvents> answer_again(const Checkpoint& checkpoint, const CheckpointHeader& fork,
                                  const Blob& resume);

}  // namespace respool
