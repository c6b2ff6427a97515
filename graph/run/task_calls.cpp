// The half of TaskRun that makes a node's calls to the outside and records them.

#include <fmt/format.h>

#include "graph/effects.h"
#include "graph/messages.h"
#include "graph/run/task_run.h"

namespace respool {
namespace {

/// Whether making the call twice could do twice what was asked once.
bool must_not_repeat(const Request& request, const ToolCatalog& tools) {
  const auto* call = std::get_if<ToolRequest>(&request);
  if (!call) return std::holds_alternative<Permission>(request);
  const auto tool = tools.find(call->name);
  return tool != tools.end() && !tool->second.idempotent;
}

/// Other failures, such as invalid arguments, come before the tool is called.
bool may_have_reached_tool(const Error& error) {
  return error.code == Code::tool_failed || error.code == Code::timed_out;
}

/// In the form that a channel of messages gives it, so that its bytes are stored once.
Blob as_stored_message(const Blob& answer, const std::string& id, Stamp& stamp) {
  Json message = json_of(answer);
  message["id"] = id;
  const auto stored = to_messages(message, stamp);
  return stored ? stored->back() : blob_of(message);
}

}  // namespace

void TaskRun::make_calls(std::vector<Call> calls) {
  live_.open_calls = calls.size() + 1;
  for (Call& call : calls) make_call(std::move(call));
  scope_.host.once_durable(unless_over([this] { on_call_over(); }));
}

void TaskRun::make_call(Call call) {
  const EffectKey key = call.key;
  Effect effect = record_of(call.request, scope_.context->mask);
  const auto earlier = progress().effects.find(key);
  const bool was_made = earlier != progress().effects.end();
  const bool is_only_try = must_not_repeat(call.request, *scope_.context->tools);
  if (is_only_try) {
    const Error cut_off{Code::cancelled,
                        "the call was interrupted and may or may not have taken effect; it is not repeated, "
                        "so send new input or edit the state to get past it"};
    if (was_made) return on_answer(key, std::move(effect), fail(cut_off), {});
    scope_.host.commit(EffectRecorded{reference(), key, effect});
  }
  if (key.kind == EffectKind::extraction && (!was_made || progress().failure))
    scope_.host.commit(EffectRecorded{reference(), key, effect});

  if (const auto* tool = std::get_if<ToolRequest>(&call.request); tool && !tool->call_id.empty())
    scope_.host.commit(ToolCalled{reference(), tool->call_id, effect.request});
  OutsideCall outside{
      .run = scope_.context,
      .task = reference(),
      .node = node_.name,
      .key = key,
      .request = std::move(call.request),
      .id = format_uuid(hash_uuid(fmt::format("{}/{}/{}", task_.id.text, name_of(key.kind), key.index))),
      .recorded = was_made ? earlier->second.result : Blob(),
      .cancellation = live_.cancellation};
  const std::string message_id = scope_.host.stamp().uuid();
  if (key.kind == EffectKind::model && scope_.streams(Topic::token))
    outside.on_chunk =
        scope_.outlet->token_sink({scope_.spec.id, reference(), {message_id}}, live_.cancellation);
  Callback<Answer> done = [self = shared_from_this(), inbox = scope_.host.inbox(), token = live_.cancellation,
                           key, effect = std::move(effect), message_id,
                           is_only_try](Result<Answer> answer) mutable {
    effect.is_final = is_only_try && !answer && may_have_reached_tool(answer.error());
    inbox([=, answer = std::move(answer)] {
      if (!token.stop_requested()) self->on_answer(key, effect, answer, message_id);
    });
  };
  scope_.host.once_durable(
      unless_over([this, outside = std::move(outside), done = std::move(done)]() mutable {
        scope_.host.perform(std::move(outside), std::move(done));
      }));
}

void TaskRun::on_answer(EffectKey key, Effect effect, Result<Answer> answer, const std::string& message_id) {
  if (key.kind == EffectKind::once && answer && !answer->recorded) {
    live_.permit = key;
    return on_call_over();
  }
  if (!answer) {
    effect.error = {answer.error().code, scope_.context->mask.over(answer.error().message)};
    if (effect.is_final) effect.error->message += "; the call may have taken effect, so it is not repeated";
  } else if (key.kind == EffectKind::model) {
    effect.result = as_stored_message(answer->recorded, message_id, scope_.host.stamp());
  } else {
    effect.result = answer->recorded;
    if (answer->value) live_.fetched[key] = answer->value;
  }
  auto recalled = key.kind == EffectKind::store_read ? recalled_by(scope_.spec.id, effect) : std::nullopt;
  scope_.host.commit(EffectRecorded{reference(), key, std::move(effect)});
  if (recalled) scope_.host.commit(std::move(*recalled));
  on_call_over();
}

void TaskRun::on_call_over() {
  if (--live_.open_calls == 0) scope_.host.soon(unless_over([this] { run_node(); }));
}

}  // namespace respool
