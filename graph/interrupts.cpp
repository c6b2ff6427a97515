#include "graph/interrupts.h"

#include <algorithm>

#include <fmt/format.h>

#include "graph/attempt.h"
#include "graph/saver/native_form.h"

namespace respool {
namespace {

bool is_by_id(const Json& resume) {
  if (!resume.is_object() || resume.empty()) return false;
  return std::ranges::all_of(resume.get_ref<const Json::object_t&>(), [](const auto& item) {
    return item.first.size() == 32 && item.first.find_first_not_of("0123456789abcdef") == std::string::npos;
  });
}

EffectRecorded answered(const Question& question, Blob value) {
  return {question.task,
          {EffectKind::answer, question.interrupt.index},
          {.request = question.interrupt.value, .result = std::move(value)}};
}

Result<ThreadEvents> match(const std::vector<Question>& questions, const Blob& resume) {
  RESPOOL_TRY(answers, pair_answers(questions, resume));
  ThreadEvents events;
  for (auto& [question, value] : answers) events.emplace_back(answered(question, std::move(value)));
  return events;
}

/// Whether `checkpoint` was made by editing one at which `node` was waiting for an answer.
bool was_asking_before_edit(const Thread& thread, const Checkpoint& checkpoint, const std::string& node) {
  const Checkpoint* edited = &checkpoint;
  while (edited && edited->header.source == Source::update && edited->header.parent) {
    edited = thread.find(edited->header.at.ns, edited->header.parent);
    const auto was_asking = [&](const Task& task) {
      return task.node == node && edited->progress_of(task.id).interrupt;
    };
    if (edited && std::ranges::any_of(edited->header.next, was_asking)) return true;
  }
  return false;
}

std::uint32_t answers_given(const Progress& progress) {
  return std::ranges::count(progress.effects, EffectKind::answer,
                            [](const auto& entry) { return entry.first.kind; });
}

}  // namespace

Result<Answers> pair_answers(const std::vector<Question>& questions, const Blob& resume) {
  const Json given = json_of(resume);
  if (!is_by_id(given)) {
    if (questions.size() == 1) return Answers{{questions[0], resume}};
    return fail(Code::invalid_argument,
                questions.empty() ? "the thread is waiting for no answer; to go on from a pause, run it with "
                                    "no input and no command"
                                  : "several interrupts are pending; resume with answers by interrupt id");
  }
  std::map<std::string_view, const Question*> by_id;
  for (const Question& question : questions) by_id[question.interrupt.id] = &question;
  Answers answers;
  for (const auto& item : given.items()) {
    const auto question = by_id.find(item.key());
    if (question == by_id.end())
      return fail(Code::invalid_argument, fmt::format("no interrupt with the id {} is pending", item.key()));
    answers.emplace_back(*question->second, blob_of(item.value()));
  }
  return answers;
}

std::vector<Question> as_questions(const std::vector<OpenQuestion>& open) {
  std::vector<Question> questions;
  questions.reserve(open.size());
  for (const OpenQuestion& one : open) questions.push_back({{{one.ns}, one.task}, one.interrupt});
  return questions;
}

std::vector<Question> questions_of(const Thread& thread, const Checkpoint& checkpoint, const Task& task) {
  if (checkpoint.header.client) {
    std::vector<Question> questions = questions_at(thread, checkpoint);
    std::erase_if(questions, [&](const Question& question) { return question.task.id != task.id; });
    return questions;
  }
  const Progress& progress = checkpoint.progress_of(task.id);
  if (progress.result) return {};
  if (progress.interrupt) return {{{checkpoint.header.at, task.id}, *progress.interrupt}};
  const Checkpoint* child = thread.latest(child_namespace(checkpoint.header.at.ns, task));
  return child ? questions_at(thread, *child) : std::vector<Question>();
}

std::vector<Question> questions_at(const Thread& thread, const Checkpoint& checkpoint) {
  if (checkpoint.header.client) return as_questions(client_questions(checkpoint));
  std::vector<Question> questions;
  for (const Task& task : checkpoint.header.next)
    std::ranges::move(questions_of(thread, checkpoint, task), std::back_inserter(questions));
  return questions;
}

Result<ThreadEvents> answer(const Thread& thread, const Checkpoint& checkpoint, const Blob& resume) {
  std::vector<Question> questions = questions_at(thread, checkpoint);
  // After an edit the task is a new one and has not asked yet, but it will. At a static pause nothing will
  // ask, and a "no" must not pass for leave to go on.
  const auto& next = checkpoint.header.next;
  if (questions.empty() && next.size() == 1 && was_asking_before_edit(thread, checkpoint, next[0].node)) {
    const TaskId& task = checkpoint.header.next[0].id;
    questions.push_back(
        {{checkpoint.header.at, task}, {.index = answers_given(checkpoint.progress_of(task))}});
  }
  return match(questions, resume);
}

Result<ThreadEvents> answer_again(const Checkpoint& checkpoint, const CheckpointHeader& fork,
                                  const Blob& resume) {
  std::vector<Question> questions;
  for (std::size_t i = 0; i < fork.next.size(); ++i) {
    const TaskId& original = checkpoint.header.next[i].id;
    const Progress& progress = checkpoint.progress_of(original);
    const bool has_asked = progress.interrupt || answers_given(progress) > 0;
    if (has_asked) questions.push_back({{fork.at, fork.next[i].id}, {interrupt_id(original, 0)}});
  }
  return match(questions, resume);
}

}  // namespace respool
