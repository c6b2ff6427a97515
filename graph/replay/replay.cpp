#include "graph/replay/replay.h"

#include <fmt/format.h>

#include "graph/commands.h"

namespace respool {
namespace {

/// A thread that has been restated knows how its runs ended, and not that they began.
bool lacks_steps(const Thread& thread, const RunEnded& ended) {
  const Run* run = thread.find(ended.run);
  return run && run->status == RunStatus::pending && ended.status != RunStatus::interrupted;
}

}  // namespace

Replay::Replay(const Recording& recording, const GraphSet& graphs, ReplayOptions options, ToolCatalog tools)
    : recording_(recording),
      graphs_(graphs),
      options_(std::move(options)),
      tools_(with_recorded_tools(std::move(tools), recording)) {}

bool Replay::step() {
  while (taken_ < recording_.events.size() && (options_.goes_on || !has_difference_)) {
    if (take(recording_.events[taken_++])) return true;
  }
  return false;
}

Result<ReplayReport> Replay::finish() {
  if (!options_.graph.empty()) RESPOOL_CHECK(graphs_.find(options_.graph));
  while (step()) {
  }
  if (has_difference_) return report_;
  if (thread_.has_client) {
    report_.findings = {
        {.verdict = Verdict::no_graph,
         .message =
             "a Python graph saves this thread; replay it with the Python package's `respool replay THREAD "
             "--python MODULE:GRAPH`"}};
    return report_;
  }
  for (const RunId& run : options_.runs) RESPOOL_CHECK(find_run(thread_, recording_.thread, run));
  if (report_.runs == 0 && report_.findings.empty()) {
    report_.findings.push_back({.verdict = Verdict::not_recorded, .message = "none of its runs has begun"});
  }
  return report_;
}

bool Replay::take(const RecordedEvent& recorded) {
  const auto& [time, event] = recorded;
  const std::size_t known = report_.findings.size();
  if (const auto* ended = std::get_if<RunEnded>(&event);
      ended && is_selected(ended->run) && lacks_steps(thread_, *ended)) {
    report_.findings.push_back(
        {.verdict = Verdict::not_recorded,
         .message = "its record was rewritten when the thread was pruned or a run was deleted",
         .run = ended->run});
  }
  const auto substitute = check_ ? check_->check(event, time) : std::nullopt;
  apply(thread_, substitute ? *substitute : event, time);
  for (std::size_t i = known; i < report_.findings.size(); ++i)
    has_difference_ |= report_.findings[i].verdict == Verdict::differs;

  if (const auto* started = std::get_if<RunStarted>(&event)) begin(thread_.find(started->run)->spec);
  if (const auto* ended = std::get_if<RunEnded>(&event); ended && check_ && check_->run() == ended->run)
    check_.reset();
  const auto* saved = std::get_if<CheckpointSaved>(&event);
  const bool ends_step = check_ && saved && saved->header.source == Source::loop;
  if (ends_step) ++report_.steps;
  return ends_step;
}

void Replay::begin(const RunSpec& run) {
  check_.reset();
  if (!is_selected(run.id)) return;
  const auto graph = graphs_.find(options_.graph.empty() ? run.graph : options_.graph);
  if (!graph) {
    report_.findings.push_back(
        {.verdict = Verdict::no_graph, .message = graph.error().message, .run = run.id});
    return;
  }
  if (run.has_private_values && !options_.private_values) {
    report_.findings.push_back(
        {.verdict = Verdict::needs_context, .message = context_request(run), .run = run.id});
    return;
  }
  const PrivateValues values = run.has_private_values ? *options_.private_values : PrivateValues();
  ++report_.runs;
  check_.emplace(
      thread_, **graph, run,
      context_for({}, recording_.thread, run, configurable_with(run, values), values.context, tools_),
      report_.findings);
}

ToolCatalog with_recorded_tools(ToolCatalog tools, const Recording& recording) {
  std::set<std::string_view> seen;
  for (const RecordedEvent& recorded : recording.events) {
    const auto* call = std::get_if<EffectRecorded>(&recorded.event);
    if (!call || call->key.kind != EffectKind::model || !seen.insert(call->effect.request.bytes()).second)
      continue;
    const Json request = json_of(call->effect.request);
    for (const Json& tool : member(request, "tools")) {
      tools.emplace(text_member(tool, "name"), ToolDeclaration{std::string(text_member(tool, "description")),
                                                               member(tool, "parameters")});
    }
  }
  return tools;
}

Json configurable_with(const RunSpec& run, const PrivateValues& values) {
  Json configurable = json_of(run.configurable);
  if (values.secrets.is_object()) configurable.merge_patch(values.secrets);
  return configurable;
}

std::string context_request(const RunSpec& run) {
  return fmt::format("run {} was given runtime context or secrets, which are never stored; give them again",
                     run.id.text);
}

Thread thread_after(const Recording& recording) {
  Thread thread;
  for (const auto& [time, event] : recording.events) apply(thread, event, time);
  return thread;
}

}  // namespace respool
