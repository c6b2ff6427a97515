// The queries with which a person moves through a long thread. Neither writes a whole conversation.

#include "graph/queries.h"
#include "graph/replay/changes.h"
#include "graph/saver/native_form.h"
#include "graph/views.h"

namespace respool {
namespace {

void write_text_or_null(JsonWriter& out, std::string_view key, std::string_view text) {
  text.empty() ? out.key(key).null() : out.key(key).text(text);
}

void write_outline(JsonWriter& out, const Checkpoint& checkpoint) {
  const CheckpointHeader& header = checkpoint.header;
  out.begin_object().key("id").text(header.at.id.text);
  write_text_or_null(out, "parent", checkpoint.shown_parent.text);
  write_text_or_null(out, "run_id", header.run.text);
  out.key("step").number(header.step).key("source").text(name_of(header.source));
  out.key("created_at").text(iso_time(checkpoint.created_at)).key("next").begin_array();
  for (const Task& task : header.next) out.text(task.node);
  out.end_array();
  for (const auto& [id, progress] : checkpoint.progress) {
    if (progress.result || (!progress.failure && !progress.interrupt)) continue;
    out.key("stopped").text(progress.interrupt ? "question" : "error");
    break;
  }
  out.end_object();
}

Channels users_values(const Checkpoint* checkpoint) {
  if (!checkpoint) return {};
  return checkpoint->header.client ? native_form(*checkpoint).values : checkpoint->values;
}

/// Cuts each of the user's lists down to its last `tail` elements, and says by channel how many went.
Json cut_lists(Checkpoint& checkpoint, std::size_t tail) {
  Json omitted = Json::object();
  for (const auto& [channel, value] : users_values(&checkpoint)) {
    const std::size_t size = value.list.size();
    if (value.shape != Shape::array || size <= tail) continue;
    checkpoint.values[channel].list = value.list.slice(size - tail, size);
    omitted[channel] = size - tail;
  }
  return omitted;
}

}  // namespace

Result<JsonText> look_up(const Thread& thread, const GetTree& /*query*/, const Setting& setting) {
  if (!thread.exists) return fail(no_thread(setting.thread_id));
  JsonWriter out;
  out.begin_object().key("run_by_client").json(thread.has_client);
  write_text_or_null(out, "graph_id", thread.about.graph);
  write_text_or_null(out, "assistant_id", thread.about.assistant);
  write_text_or_null(out, "user_id", thread.about.subject);
  const Run* run = next_run(thread, setting.stamp.now());
  write_text_or_null(out, "active_run_id", run ? std::string_view(run->spec.id.text) : "");
  out.key("checkpoints").begin_array();
  if (const auto root = thread.lineages.find(""); root != thread.lineages.end()) {
    for (const auto& [id, checkpoint] : root->second.checkpoints) {
      if (!checkpoint.header.at.id || checkpoint.header.hidden) continue;
      checkpoint.header.client ? write_outline(out, native_form(checkpoint)) : write_outline(out, checkpoint);
    }
  }
  return out.end_array().end_object().take();
}

Result<JsonText> look_up(const Thread& thread, const InspectCheckpoint& query, const Setting& setting) {
  if (!thread.exists) return fail(no_thread(setting.thread_id));
  const Checkpoint* checkpoint = thread.find("", query.id);
  if (!checkpoint || !checkpoint->header.at.id) return fail(no_checkpoint(query.id));
  const CheckpointId& from = query.from ? query.from : checkpoint->shown_parent;
  const Checkpoint* before = from ? thread.find("", from) : nullptr;
  if (query.from && !before) return fail(no_checkpoint(query.from));

  Checkpoint shown = *checkpoint;
  JsonWriter out;
  out.begin_object().key("omitted").json(cut_lists(shown, query.tail));
  out.key("changes").json(changes_between(users_values(before), users_values(checkpoint)));
  ThreadView(out.key("state"), setting.thread_id, thread).write_state(&shown, {});
  return out.end_object().take();
}

}  // namespace respool
