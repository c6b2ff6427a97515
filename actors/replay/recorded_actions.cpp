#include "actors/replay/recorded_actions.h"

#include <fmt/format.h>

#include "graph/effects.h"

namespace respool {
namespace {

std::string action_name(EffectKey key, const Effect& effect, const std::string& node) {
  if (key.kind == EffectKind::tool) return std::string(effect.request.bytes());
  return fmt::format("{}/{}", key.index, node);
}

}  // namespace

RecordedActions::RecordedActions(const Recording& recording, std::size_t fork) {
  std::map<TaskId, std::string> nodes;
  for (std::size_t i = 0; i < recording.events.size(); ++i) {
    const ThreadEvent& event = recording.events[i].event;
    const auto* saved = std::get_if<CheckpointSaved>(&event);
    const auto* amended = std::get_if<CheckpointAmended>(&event);
    if (saved || amended) {
      for (const Task& task : saved ? saved->header.next : amended->next) nodes[task.id] = task.node;
    }
    const auto* call = std::get_if<EffectRecorded>(&event);
    const bool is_action = call && (call->key.kind == EffectKind::tool || call->key.kind == EffectKind::once);
    if (!is_action || (!call->effect.result && !call->effect.error)) continue;
    Results& results = by_action_[action_name(call->key, call->effect, nodes[call->task.id])];
    results.all.push_back(&call->effect);
    if (i < fork) ++results.next;
  }
}

Result<Answer> RecordedActions::answer(const OutsideCall& call) {
  const auto found =
      by_action_.find(action_name(call.key, record_of(call.request, call.run->mask), call.node));
  if (found == by_action_.end()) {
    const auto* tool = std::get_if<ToolRequest>(&call.request);
    return fail(
        Code::forbidden,
        fmt::format("this call is not in the thread's record, and the fork is not allowed to run \"{}\"",
                    tool ? tool->name : call.node));
  }
  auto& [all, next] = found->second;
  const Effect& effect = next < all.size() ? *all[next++] : *all.back();
  if (effect.error) return fail(*effect.error);
  return Answer{effect.result};
}

}  // namespace respool
