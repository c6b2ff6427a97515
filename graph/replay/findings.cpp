#include "graph/replay/findings.h"

#include <algorithm>

#include <boost/hof/match.hpp>
#include <fmt/format.h>

#include "graph/effects.h"
#include "graph/replay/changes.h"

namespace respool {
namespace {

std::optional<Finding> finding_unless_alike(Aspect aspect, const char* message, const Channels& recorded,
                                            const Channels& today) {
  Json changes = changes_between(recorded, today);
  if (changes.empty()) return std::nullopt;
  return Finding{.aspect = aspect, .message = message, .changes = std::move(changes)};
}

Channels parts_of_call(const Effect& effect) {
  Channels parts = State::of_send(effect.request).channels();
  if (effect.system) parts["system"] = {.blob = effect.system};
  if (!effect.messages.empty()) parts["messages"] = Value::of(effect.messages);
  return parts;
}

Channels parts_of_writes(const Writes& writes) {
  Channels parts;
  for (const Write& write : writes)
    parts[write.overwrite ? write.channel + " (overwrite)" : write.channel] = write.value;
  return parts;
}

Channels parts_of_next(const std::vector<Task>& tasks) {
  Json next = Json::array();
  for (const Task& task : tasks)
    next.push_back(task.arg ? Json{{"node", task.node}, {"input", json_of(task.arg)}} : Json(task.node));
  return {{"next", Value::of(next)}};
}

std::string_view call_name(EffectKind kind) {
  switch (kind) {
    case EffectKind::model: return "model call";
    case EffectKind::tool: return "tool call";
    case EffectKind::store_read: return "memory read";
    case EffectKind::store_write: return "memory write";
    case EffectKind::extraction: return "memory job";
    default: return "one-time action";
  }
}

/// A put's value is not in the thread's log, so it is compared with the revision that it made.
std::optional<Finding> compare_stored_value(const Effect& recorded, const Request& today) {
  const auto* put = std::get_if<PutItem>(std::get_if<StoreOperation>(&today));
  if (!put || !recorded.items || recorded.items->empty()) return std::nullopt;
  return finding_unless_alike(Aspect::call, "it stores another value in memory",
                              {{"value", Value::of(member(json_of(recorded.items->back()), "value"))}},
                              {{"value", Value::of(put->value)}});
}

std::string course_of_task(const Ending& ending) {
  const auto of_question = [](const Interrupt& asked) { return fmt::format("asks {}", asked.value.bytes()); };
  return std::visit(
      boost::hof::match([](const TaskResult& /*result*/) -> std::string { return "finishes"; },
                        [](const Waiting& /*waiting*/) -> std::string { return "waits"; },
                        [](const Command& /*command*/) -> std::string { return "hands over to its parent"; },
                        [](const Error& error) { return course_of(error); }, of_question),
      ending);
}

Json json_of_finding(const Finding& finding) {
  return {{"verdict", name_of(finding.verdict)},
          {"aspect", finding.aspect == Aspect::none ? Json() : Json(name_of(finding.aspect))},
          {"message", finding.message},
          {"changes", finding.changes},
          {"node", text_or_null(finding.node)},
          {"run_id", text_or_null(finding.run.text)},
          {"checkpoint_ns", finding.from.ns},
          {"checkpoint_id", text_or_null(finding.from.id.text)},
          {"step", finding.from.id ? Json(finding.step) : Json()}};
}

}  // namespace

const Finding* ReplayReport::first() const {
  const auto difference = std::ranges::find(findings, Verdict::differs, &Finding::verdict);
  if (difference != findings.end()) return &*difference;
  return findings.empty() ? nullptr : &findings.front();
}

Json json_of(const ReplayReport& report) {
  Json findings = Json::array();
  for (const Finding& finding : report.findings) findings.push_back(json_of_finding(finding));
  return {{"verdict", name_of(report.verdict())},
          {"runs", report.runs},
          {"steps", report.steps},
          {"findings", std::move(findings)}};
}

std::optional<Finding> compare_call(const Effect& recorded, const Call& today, const Mask& mask) {
  const Effect asked = record_of(today.request, mask);
  if (asked.request == recorded.request && asked.system == recorded.system &&
      changes_between({{"", Value::of(recorded.messages)}}, {{"", Value::of(asked.messages)}}).empty())
    return compare_stored_value(recorded, today.request);
  const bool is_prompt = today.key.kind == EffectKind::model;
  auto finding = finding_unless_alike(is_prompt ? Aspect::prompt : Aspect::call, "the prompt differs",
                                      parts_of_call(recorded), parts_of_call(asked));
  if (finding && !is_prompt) finding->message = fmt::format("a {} differs", call_name(today.key.kind));
  return finding;
}

Finding dropped_call(EffectKey key, const Effect& recorded) {
  return {.aspect = Aspect::call,
          .message = fmt::format("it no longer makes a {} that was recorded", call_name(key.kind)),
          .changes = changes_between(State::of_send(recorded.request).channels(), {})};
}

std::optional<Finding> compare_endings(const Ending& recorded, const Ending& today, const Mask& mask) {
  const auto* result = std::get_if<TaskResult>(&recorded);
  const auto* new_result = std::get_if<TaskResult>(&today);
  if (result && new_result) return compare_writes(result->writes, new_result->writes);
  const auto* waiting = std::get_if<Waiting>(&today);
  if (!waiting || waiting->calls.empty())
    return compare_courses(course_of_task(recorded), course_of_task(today));
  const Call& call = waiting->calls.front();
  return Finding{
      .aspect = Aspect::call,
      .message = fmt::format("it makes a {} that was not recorded", call_name(call.key.kind)),
      .changes = changes_between({}, State::of_send(record_of(call.request, mask).request).channels())};
}

std::optional<Finding> compare_writes(const Writes& recorded, const Writes& today) {
  return finding_unless_alike(Aspect::writes, "its writes differ", parts_of_writes(recorded),
                              parts_of_writes(today));
}

std::optional<Finding> compare_states(const Channels& recorded, const Channels& today) {
  return finding_unless_alike(Aspect::state, "the reducers make another state of the same writes", recorded,
                              today);
}

std::optional<Finding> compare_next(const std::vector<Task>& recorded, const std::vector<Task>& today) {
  const auto is_same = [](const Task& a, const Task& b) { return a.node == b.node && a.arg == b.arg; };
  if (std::ranges::equal(recorded, today, is_same)) return std::nullopt;
  return finding_unless_alike(Aspect::next, "the edges lead elsewhere", parts_of_next(recorded),
                              parts_of_next(today));
}

std::optional<Finding> compare_courses(const std::string& recorded, const std::string& today) {
  if (recorded == today) return std::nullopt;
  return Finding{.aspect = Aspect::ending,
                 .message = "it takes another course",
                 .changes = Json::array({{{"path", ""}, {"before", recorded}, {"after", today}}})};
}

std::string course_of(const Error& error) {
  return fmt::format("fails with {}: {}", name_of(error.code), error.message);
}

}  // namespace respool
