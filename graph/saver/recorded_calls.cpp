#include "graph/saver/recorded_calls.h"

#include "events/json_writer.h"
#include "graph/effects.h"
#include "graph/privacy.h"
#include "memory/facts/scope.h"

namespace respool {
namespace {

/// Null if nothing is known of it, not even its tasks' work.
const Checkpoint* place_of_calls(const Thread& thread, const CheckpointRef& at) {
  const auto lineage = thread.lineages.find(at.ns);
  if (lineage == thread.lineages.end()) return nullptr;
  const auto found = lineage->second.checkpoints.find(at.id);
  return found == lineage->second.checkpoints.end() ? nullptr : &found->second;
}

JsonWriter& write_call_members(JsonWriter& out, const Effect& call) {
  Value{.blob = call.request}.write(out.key("request"));
  Value{.blob = call.system}.write(out.key("system"));
  Value::of(call.messages).write(out.key("messages"));
  Value{.blob = call.result}.write(out.key("result"));
  return call.error ? out.key("error").text(call.error->message) : out.key("error").null();
}

ScopeId owner_named_in(const Json& object) {
  Fields fields(object);
  return read_scope(fields).owner();
}

/// The Python package records a call of `Memory` as a tool "memory.METHOD" with the reply of Mem0's API: a
/// page, a history or one fact. The results of an add leave their owner to its arguments.
std::optional<ItemsRecalled> facts_recalled_by(const Effect& call) {
  const Json request = json_of(call.request);
  if (call.error || !text_member(request, "name").starts_with("memory.")) return std::nullopt;
  const Json reply = json_of(call.result);
  const Json& found = reply.contains("results") ? reply["results"] : reply;
  ItemsRecalled recalled;
  for (const Json& fact : found.is_array() ? found : Json::array({found})) {
    const std::string id(text_member(fact, fact.contains("memory_id") ? "memory_id" : "id"));
    ScopeId owner = owner_named_in(fact);
    if (owner.id.empty()) owner = owner_named_in(member(request, "arguments"));
    if (!id.empty()) recalled.marks.push_back(mark_of(ItemKey{owner.ns(), id}));
  }
  return recalled.marks.empty() ? std::nullopt : std::optional(std::move(recalled));
}

std::optional<ItemsRecalled> recalled_by_call(const RecordCall& command) {
  if (command.kind == EffectKind::tool) return facts_recalled_by(command.effect);
  return command.kind == EffectKind::store_read ? recalled_by({}, command.effect) : std::nullopt;
}

}  // namespace

Effect read_call(Fields& fields, EffectKind kind) {
  Mask mask;
  mask.hide(fields.any("context"), "context");
  Json configurable = fields.object("configurable");
  mask.hide(take_secrets(configurable));

  if (!fields.has("request")) fields.refuse("request", "is required");
  Json request = json_of(mask.over(blob_of(fields.object("request"))));
  if (const Json& notes = fields.object("notes"); notes.is_object()) request.update(notes);
  std::vector<Blob> messages;
  for (const Fields& message : fields.children("messages"))
    messages.push_back(mask.over(blob_of(message.json())));

  Effect call{.request = blob_of(request), .messages = List(messages)};
  if (const std::string system = fields.text("system"); !system.empty())
    call.system = mask.over(blob_of(system));
  if (fields.has("error")) {
    call.error = {kind == EffectKind::model ? Code::model_failed : Code::tool_failed,
                  mask.over(fields.text("error"))};
  } else {
    call.result = blob_of(fields.any("result"));
  }
  return call;
}

JsonText call_json(const Effect& call) {
  JsonWriter out;
  return write_call_members(out.begin_object(), call).end_object().take();
}

Result<ThreadEvents> decide(const Thread& thread, const RecordCall& command, const Setting& setting) {
  const TaskRef& task = command.task;
  // Saving no writes for the task checks the writer, as saving any would.
  RESPOOL_CHECK(decide(thread, PutWrites{.incarnation = command.incarnation, .task = task}, setting));
  EffectKey key{command.kind};
  if (const Checkpoint* checkpoint = place_of_calls(thread, task.checkpoint)) {
    for (const auto& [earlier, effect] : checkpoint->progress_of(task.id).effects) {
      if (effect.request.bytes() == command.effect.request.bytes()) return ThreadEvents();
      if (earlier.kind == key.kind) key.index = earlier.index + 1;
    }
  }
  ThreadEvents events;
  if (!thread.exists) events.emplace_back(ThreadDescribed{.metadata = "{}"});
  if (!thread.has_client) events.emplace_back(WritesSaved{task});  // which marks the thread as a client's
  events.emplace_back(EffectRecorded{task, key, command.effect});
  if (auto recalled = recalled_by_call(command)) events.emplace_back(std::move(*recalled));
  return events;
}

Result<JsonText> look_up(const Thread& thread, const ListCalls& query, const Setting& setting) {
  if (!thread.exists) return fail(no_thread(setting.thread_id));
  const Checkpoint* checkpoint = place_of_calls(thread, query.at);
  if (!checkpoint) return fail(no_checkpoint(query.at.id));
  JsonWriter out;
  out.begin_array();
  for (const auto& [task, progress] : checkpoint->progress) {
    for (const auto& [key, effect] : progress.effects) {
      out.begin_object().key("task_id").text(task.text).key("kind").text(name_of(key.kind));
      write_call_members(out, effect).end_object();
    }
  }
  return out.end_array().take();
}

}  // namespace respool
