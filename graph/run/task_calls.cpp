// The half of TaskRun that makes a node's calls to the outside and records them.

#include <boost/hof/first_of.hpp>
#include <fmt/format.h>

#include "graph/messages.h"
#include "graph/run/task_run.h"

namespace respool {
namespace {

/// Holds no value, so that a thread's log has no copy of a memory.
Json summary_of(const StoreOperation& operation) {
  const auto of_search = [](const SearchItems& search) -> Json {
    return {{"namespace_prefix", search.prefix}, {"query", search.query}, {"filter", search.filter}};
  };
  const auto of_facts = [](const SearchFacts& search) -> Json {
    return {{"query", search.query}, {"filter", search.filter}};
  };
  const auto of_list = [](const ListNamespaces& list) -> Json {
    return {{"prefix", list.prefix}, {"suffix", list.suffix}};
  };
  const auto of_item = [](const auto& item) -> Json {
    return {{"namespace", item.at.ns}, {"key", item.at.key}};
  };
  return std::visit(boost::hof::first_of(of_search, of_facts, of_list, of_item), operation);
}

/// The request as a person would want to read it later.
Effect record_of(const Request& request, const Mask& mask) {
  const auto of_chat = [](const ChatRequest& chat) {
    const Json asked = {{"model", chat.model},
                        {"tools", chat.tools},
                        {"must_call", chat.must_call},
                        {"parameters", chat.parameters}};
    return Effect{blob_of(asked), chat.system.empty() ? Blob() : blob_of(chat.system), chat.messages};
  };
  const auto of_tool = [](const ToolRequest& tool) {
    return Effect{blob_of({{"name", tool.name}, {"arguments", tool.arguments}})};
  };
  const auto of_store = [](const StoreOperation& operation) {
    return Effect{blob_of(summary_of(operation))};
  };
  // Its job reads the messages from this record, so they must stand as they are.
  if (const auto* job = std::get_if<SubmitJob>(&request)) {
    const Json asked = {
        {"namespace", job->ns}, {"kind", name_of(job->kind)}, {"task", job->task}, {"waits", job->waits}};
    return {mask.over(blob_of(asked)), {}, job->messages};
  }
  const Effect effect = std::visit(
      boost::hof::first_of(of_chat, of_tool, of_store, [](const auto& /*other*/) { return Effect(); }),
      request);
  return {mask.over(effect.request), mask.over(effect.system), mask.over(effect.messages)};
}

/// Whether making the call twice could do twice what was asked once.
bool must_not_repeat(const Request& request, const ToolCatalog& tools) {
  const auto* call = std::get_if<ToolRequest>(&request);
  if (!call) return std::holds_alternative<Permission>(request);
  const auto tool = tools.find(call->name);
  return tool != tools.end() && !tool->second.idempotent;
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
  if (must_not_repeat(call.request, *scope_.context->tools)) {
    const Error cut_off{Code::cancelled,
                        "the call was interrupted and may or may not have taken effect; it is not repeated, "
                        "so send new input or edit the state to get past it"};
    if (was_made) return on_answer(key, std::move(effect), fail(cut_off), {});
    scope_.host.commit(EffectRecorded{reference(), key, effect});
  }
  if (key.kind == EffectKind::extraction && !was_made)
    scope_.host.commit(EffectRecorded{reference(), key, effect});
  if (key.kind == EffectKind::once) {
    live_.permit = key;
    return on_call_over();
  }

  if (const auto* tool = std::get_if<ToolRequest>(&call.request); tool && !tool->call_id.empty())
    scope_.host.commit(ToolCalled{reference(), tool->call_id, effect.request});
  OutsideCall outside{
      .run = scope_.context,
      .task = reference(),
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
                           key, effect = std::move(effect), message_id](Result<Answer> answer) {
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
  if (!answer) {
    effect.error = {answer.error().code, scope_.context->mask.over(answer.error().message)};
  } else if (key.kind == EffectKind::model) {
    effect.result = as_stored_message(answer->recorded, message_id, scope_.host.stamp());
  } else {
    effect.result = answer->recorded;
    if (answer->value) live_.fetched[key] = answer->value;
  }
  scope_.host.commit(EffectRecorded{reference(), key, std::move(effect)});
  on_call_over();
}

void TaskRun::on_call_over() {
  if (--live_.open_calls == 0) scope_.host.soon(unless_over([this] { run_node(); }));
}

}  // namespace respool
