#include "graph/views.h"

#include <algorithm>

#include "graph/saver/metadata.h"
#include "graph/saver/native_form.h"
#include "graph/superstep.h"

namespace respool {
namespace {

/// LangGraph lists Sends first, though their writes apply last.
template <class Visit>
void for_each_task(const Checkpoint& checkpoint, Visit visit) {
  std::size_t sends = 0;
  for (const Task& task : checkpoint.header.next) {
    if (task.arg) visit(task, sends++);
  }
  for (const Task& task : checkpoint.header.next) {
    if (!task.arg) visit(task, 0);
  }
}

std::string_view members_of(const Blob& object) { return object.bytes().substr(1, object.size() - 2); }

/// `checkpoint` itself, or a client's in the native form, which `made` then holds.
const Checkpoint* viewable(const Thread& thread, const Checkpoint* checkpoint,
                           std::optional<Checkpoint>& made) {
  return checkpoint && checkpoint->header.client ? &made.emplace(shown_form(thread, *checkpoint))
                                                 : checkpoint;
}

}  // namespace

void ThreadView::write_thread(bool with_values) {
  out_.begin_object().key("thread_id").text(id_.text);
  out_.key("created_at")
      .text(iso_time(thread_.created_at))
      .key("updated_at")
      .text(iso_time(thread_.updated_at));
  out_.key("metadata").raw(thread_.about.metadata).key("status").text(name_of(thread_.status));
  if (thread_.about.life) write_life(*thread_.about.life);
  std::optional<Checkpoint> made;
  const Checkpoint* latest = viewable(thread_, thread_.latest(), made);
  if (with_values) {
    out_.key("values");
    write_values(latest, true);
  }
  out_.key("interrupts").begin_object();
  for (const Task& task : latest ? std::span(latest->header.next) : std::span<const Task>()) {
    const auto questions = questions_of(thread_, *latest, task);
    if (!questions.empty()) write_interrupts(out_.key(task.id.text), interrupts_of(questions));
  }
  out_.end_object().end_object();
}

void ThreadView::write_life(const ThreadLife& life) {
  const bool prunes = life.strategy == ExpiryStrategy::keep_latest;
  const auto expiry = expiry_of(thread_);
  out_.key("ttl").json({{"strategy", prunes ? "keep_latest" : "delete"},
                        {"ttl_minutes", std::chrono::duration<double, std::ratio<60>>(life.ttl).count()},
                        {"expires_at", expiry ? Json(iso_time(*expiry)) : Json()}});
}

void ThreadView::write_state(const Checkpoint* checkpoint, Options options) {
  std::optional<Checkpoint> made;
  checkpoint = viewable(thread_, checkpoint, made);
  out_.begin_object().key("values");
  write_values(checkpoint, options.as_latest);
  if (!checkpoint) {
    out_.raw(
        R"("next":[],"tasks":[],"interrupts":[],"metadata":{},"created_at":null,"parent_checkpoint":null)");
    out_.raw(R"("checkpoint":null)").end_object();
    return;
  }
  const CheckpointRef& at = checkpoint->header.at;
  write_next(*checkpoint, options.as_latest);
  write_tasks(*checkpoint, options.subgraphs);
  write_interrupts(out_.key("interrupts"), interrupts_of(questions_at(thread_, *checkpoint)));
  out_.key("metadata");
  write_metadata(checkpoint->header);
  out_.key("created_at").text(iso_time(checkpoint->created_at)).key("checkpoint");
  write_reference(at.ns, at.id);
  out_.key("parent_checkpoint");
  write_reference(at.ns, checkpoint->shown_parent);
  out_.key("checkpoint_id").text(at.id.text).key("parent_checkpoint_id");
  checkpoint->shown_parent ? out_.text(checkpoint->shown_parent.text) : out_.null();
  out_.end_object();
}

void ThreadView::write_checkpoint_event(const Checkpoint& checkpoint) {
  const CheckpointRef& at = checkpoint.header.at;
  out_.key("config");
  write_config(at.ns, at.id);
  out_.key("parent_config");
  write_config(at.ns, checkpoint.shown_parent);
  out_.key("metadata");
  write_metadata(checkpoint.header);
  write_next(checkpoint, false);
  write_tasks(checkpoint, false);
}

void ThreadView::write_reference(std::string_view ns, const CheckpointId& id) {
  if (!id) {
    out_.null();
    return;
  }
  out_.begin_object().key("thread_id").text(id_.text).key("checkpoint_ns").text(ns);
  out_.key("checkpoint_id").text(id.text).end_object();
}

void ThreadView::write_config(std::string_view ns, const CheckpointId& id) {
  if (id) out_.begin_object().key("configurable");
  write_reference(ns, id);
  if (id) out_.end_object();
}

void ThreadView::write_metadata(const CheckpointHeader& header) {
  if (header.client) return write_client_metadata(out_, header);
  out_.begin_object().key("source").text(name_of(header.source)).key("step").number(header.step);
  out_.key("parents").begin_object();
  for (const CheckpointRef& parent : header.parents) out_.key(parent.ns).text(parent.id.text);
  out_.end_object().key("thread_id").text(id_.text);
  if (header.run) out_.key("run_id").text(header.run.text);
  if (header.labels) out_.raw(members_of(header.labels));
  out_.end_object();
}

void ThreadView::write_run(const Run& run) {
  const RunSpec& spec = run.spec;
  out_.begin_object().key("run_id").text(spec.id.text).key("thread_id").text(id_.text);
  out_.key("assistant_id").text(assistant_id_of(spec));
  out_.key("graph_id").text(spec.graph).key("graph_version").text(spec.graph_version);
  out_.key("created_at").text(iso_time(run.created_at)).key("updated_at").text(iso_time(run.updated_at));
  out_.key("status").text(name_of(run.status)).key("metadata").raw(spec.metadata.bytes_or("{}"));
  out_.key("multitask_strategy").text(name_of(spec.multitask));
  if (run.error)
    out_.key("error").json({{"error", name_of(run.error->code)}, {"message", run.error->message}});
  run.cancel_reason.empty() ? out_.key("cancel_reason").null()
                            : out_.key("cancel_reason").text(run.cancel_reason);
  if (spec.not_before) out_.key("not_before").text(iso_time(*spec.not_before));
  if (!spec.traceparent.empty()) out_.key("traceparent").text(spec.traceparent);
  out_.key("partial_messages").begin_array();
  for (const auto& [id, text] : run.partial) {
    out_.begin_object().key("id").text(id.text).raw(R"("type":"ai","partial":true)");
    out_.key("content").raw(text).end_object();
  }
  out_.end_array();
  write_update(out_.key("kwargs").begin_object().key("input"), spec.input.value_or(Writes()));
  out_.key("config").begin_object().key("configurable").raw(spec.configurable.bytes_or("{}"));
  out_.key("recursion_limit").number(spec.recursion_limit).end_object();
  out_.key("durability").text(name_of(spec.durability)).end_object().end_object();
}

void ThreadView::write_values(const Checkpoint* checkpoint, bool as_latest) {
  if (!checkpoint) return write_channels(out_, {});
  const Graph* graph =
      graph_ && as_latest && !thread_.has_client ? graph_->at_namespace(checkpoint->header.at.ns) : nullptr;
  write_channels(out_, graph ? values_so_far(*graph, *checkpoint) : checkpoint->values);
}

void ThreadView::write_next(const Checkpoint& checkpoint, bool as_latest) {
  out_.key("next").begin_array();
  for_each_task(checkpoint, [&](const Task& task, std::size_t /*send_index*/) {
    if (!as_latest || !checkpoint.progress_of(task.id).result) out_.text(task.node);
  });
  out_.end_array();
}

void ThreadView::write_tasks(const Checkpoint& checkpoint, bool subgraphs) {
  out_.key("tasks").begin_array();
  for_each_task(checkpoint, [&](const Task& task, std::size_t send_index) {
    write_task(checkpoint, task, send_index, subgraphs);
  });
  out_.end_array();
}

void ThreadView::write_task(const Checkpoint& checkpoint, const Task& task, std::size_t send_index,
                            bool subgraphs) {
  const Progress& progress = checkpoint.progress_of(task.id);
  out_.begin_object().key("id").text(task.id.text).key("name").text(task.node).key("path");
  out_.json(task.arg ? Json{"__pregel_push", send_index, false} : Json{"__pregel_pull", task.node});
  progress.failure ? out_.key("error").text(progress.failure->error.message) : out_.key("error").null();
  write_interrupts(out_.key("interrupts"), interrupts_of(questions_of(thread_, checkpoint, task)));
  if (progress.result && progress.result->writes.empty()) {
    out_.key("result").raw("{}");
  } else {
    write_update(out_.key("result"), progress.result ? progress.result->writes : Writes());
  }

  const std::string ns = child_namespace(checkpoint.header.at.ns, task);
  const Checkpoint* child = thread_.latest(ns);
  out_.key("checkpoint").json(child ? Json{{"thread_id", id_.text}, {"checkpoint_ns", ns}} : Json());
  out_.key("state");
  if (child && subgraphs) {
    write_state(child, {.as_latest = true, .subgraphs = true});
  } else {
    out_.null();
  }
  out_.end_object();
}

Channels latest_values(const Thread& thread, const GraphSet& graphs) {
  const Checkpoint* latest = thread.latest();
  if (!latest) return {};
  if (latest->header.client) return shown_values(thread, *latest);
  const Graph* graph = latest->progress.empty() ? nullptr : graphs.find(thread.about.graph).value_or(nullptr);
  return graph ? values_so_far(*graph, *latest) : latest->values;
}

void write_update(JsonWriter& out, const Writes& writes) {
  if (writes.empty()) {
    out.null();
    return;
  }
  out.begin_object();
  for (const Write& write : writes) {
    out.key(write.channel);
    if (write.overwrite) out.begin_object().key("__overwrite__");
    write.value.write(out);
    if (write.overwrite) out.end_object();
  }
  out.end_object();
}

void write_interrupts(JsonWriter& out, const std::vector<Interrupt>& interrupts) {
  out.begin_array();
  for (const Interrupt& interrupt : interrupts) {
    out.begin_object().key("id").text(interrupt.id).key("value").raw(interrupt.value.bytes()).end_object();
  }
  out.end_array();
}

std::vector<Interrupt> interrupts_of(const std::vector<Question>& questions) {
  std::vector<Interrupt> interrupts;
  std::ranges::transform(questions, std::back_inserter(interrupts), &Question::interrupt);
  return interrupts;
}

void write_output(JsonWriter& out, const Channels& values, const std::vector<Interrupt>& interrupts) {
  if (interrupts.empty()) return write_channels(out, values);
  out.begin_object();
  for (const auto& [name, value] : values) value.write(out.key(name));
  write_interrupts(out.key("__interrupt__"), interrupts);
  out.end_object();
}

}  // namespace respool
