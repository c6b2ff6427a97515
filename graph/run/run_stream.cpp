#include "graph/run/run_stream.h"

#include <algorithm>

#include "graph/messages.h"
#include "graph/superstep.h"
#include "graph/views.h"

namespace respool {
namespace {

Json triggers_of(const Task& task) {
  return Json::array({task.arg ? "__pregel_push" : "branch:to:" + task.node});
}

/// A subgraph streams only its output; the root streams every channel.
bool is_shown(const Graph& graph, const Checkpoint& checkpoint, const Write& write) {
  return checkpoint.header.at.ns.empty() || std::ranges::count(graph.output, write.channel) > 0;
}

bool wrote_shown(const Graph& graph, const Checkpoint& checkpoint) {
  return std::ranges::any_of(checkpoint.progress, [&](const auto& entry) {
    const auto& result = entry.second.result;
    return result && std::ranges::any_of(result->writes, [&](const Write& write) {
             return is_shown(graph, checkpoint, write);
           });
  });
}

void write_pause(JsonWriter& out, const std::vector<Interrupt>& interrupts) {
  write_interrupts(out.begin_object().key("__interrupt__"), interrupts);
  out.end_object();
}

}  // namespace

RunStream::RunStream(RunHost& host, std::shared_ptr<const RunContext> run, Listener listener)
    : host_(host),
      run_(std::move(run)),
      listener_(listener.on_event ? std::make_shared<const Listener>(std::move(listener)) : nullptr) {}

bool RunStream::wants(StreamMode mode, std::string_view ns) const {
  return listener_ && (ns.empty() || listener_->subgraphs) && std::ranges::count(listener_->modes, mode) > 0;
}

template <class Write>
void RunStream::emit(StreamMode mode, std::string_view ns, Write write) {
  if (!wants(mode, ns)) return;
  JsonWriter out;
  write(out);
  host_.once_durable([listener = listener_, event = RunEvent{mode, std::string(ns), out.take()}]() mutable {
    listener->on_event(std::move(event));
  });
}

template <class Write>
void RunStream::trace(StreamMode mode, std::string_view type, const Checkpoint& checkpoint, std::int64_t step,
                      Write write) {
  emit(mode, checkpoint.header.at.ns, write);
  emit(StreamMode::debug, checkpoint.header.at.ns, [&](JsonWriter& out) {
    out.begin_object().key("step").number(step).key("timestamp").text(iso_time(host_.stamp().now()));
    write(out.key("type").text(type).key("payload"));
    out.end_object();
  });
}

void RunStream::began(const Graph& graph, const Checkpoint& checkpoint) {
  if (checkpoint.header.source != Source::input || checkpoint.header.run != run_->id)
    emit_values(graph, checkpoint);
  announce(checkpoint);
}

void RunStream::stepped(const Graph& graph, const Checkpoint& closed, const Checkpoint& checkpoint) {
  if (listener_ && wrote_shown(graph, closed)) emit_values(graph, checkpoint);
  announce(checkpoint);
}

void RunStream::emit_values(const Graph& graph, const Checkpoint& checkpoint,
                            const std::vector<Interrupt>& interrupts) {
  const std::string& ns = checkpoint.header.at.ns;
  emit(StreamMode::values, ns, [&](JsonWriter& out) {
    write_output(out, ns.empty() ? checkpoint.values : select(checkpoint.values, graph.output), interrupts);
  });
}

void RunStream::announce(const Checkpoint& checkpoint) {
  trace(StreamMode::checkpoints, "checkpoint", checkpoint, checkpoint.header.step, [&](JsonWriter& out) {
    ThreadView(out, run_->thread, host_.thread()).write_checkpoint_event(checkpoint);
  });
}

void RunStream::task_started(const Checkpoint& checkpoint, const Task& task, const Node& node) {
  if (task.node == kStart) return;
  trace(StreamMode::tasks, "task", checkpoint, checkpoint.header.step + 1, [&](JsonWriter& out) {
    out.begin_object().key("id").text(task.id.text).key("name").text(task.node).key("input");
    if (task.arg) {
      out.raw(task.arg.bytes());
    } else {
      write_channels(out, select(checkpoint.values, *node.options.reads));
    }
    out.key("triggers").json(triggers_of(task)).end_object();
  });
}

void RunStream::task_finished(const Graph& graph, const Checkpoint& checkpoint, const Task& task,
                              bool cached) {
  if (!listener_ || task.node == kStart) return;
  const Writes& writes = checkpoint.progress_of(task.id).result->writes;
  for (const Write& write : writes) {
    if (!cached && graph.channels.at(write.channel).reducer == Reducer::messages)
      emit_new_messages(checkpoint, task, write);
  }
  emit(StreamMode::updates, checkpoint.header.at.ns, [&](JsonWriter& out) {
    Writes shown = writes;
    std::erase_if(shown, [&](const Write& write) { return !is_shown(graph, checkpoint, write); });
    write_update(out.begin_object().key(task.node), shown);
    if (cached) out.raw(R"("__metadata__":{"cached":true})");
    out.end_object();
  });
}

void RunStream::task_stopped(const Graph& graph, const Checkpoint& checkpoint, const Task& task) {
  if (!listener_ || task.node == kStart) return;
  const auto interrupts = interrupts_of(questions_of(host_.thread(), checkpoint, task));
  const Progress& progress = checkpoint.progress_of(task.id);
  // An earlier failure stays on a subgraph's task while the subgraph is paused.
  const bool has_failed =
      progress.failure && progress.failure->run == run_->id && !progress.failure->retry_at;
  if (!interrupts.empty() && !has_failed) {
    emit(StreamMode::updates, checkpoint.header.at.ns,
         [&](JsonWriter& out) { write_pause(out, interrupts); });
    emit_values(graph, checkpoint, interrupts);
  }
  trace(StreamMode::tasks, "task_result", checkpoint, checkpoint.header.step + 1, [&](JsonWriter& out) {
    out.begin_object().key("id").text(task.id.text).key("name").text(task.node).key("error");
    has_failed ? out.text(progress.failure->error.message) : out.null();
    if (progress.result && !progress.result->writes.empty()) {
      write_update(out.key("result"), progress.result->writes);
    } else {
      out.key("result").raw("{}");
    }
    write_interrupts(out.key("interrupts"), interrupts);
    out.end_object();
  });
}

void RunStream::custom(std::string_view ns, JsonText data) {
  emit(StreamMode::custom, ns, [&](JsonWriter& out) { out.raw(data); });
}

void RunStream::paused(const Graph& graph) {
  const Checkpoint& checkpoint = *host_.thread().latest();
  if (wrote_shown(graph, checkpoint))
    emit(StreamMode::values, "",
         [&](JsonWriter& out) { write_channels(out, values_so_far(graph, checkpoint)); });
  // Each question went out when its task stopped.
  if (questions_at(host_.thread(), checkpoint).empty())
    emit(StreamMode::updates, "", [](JsonWriter& out) { write_pause(out, {}); });
}

std::function<void(Json)> RunStream::token_sink(const Checkpoint& checkpoint, const Task& task,
                                                const std::string& message_id) {
  const std::string& ns = checkpoint.header.at.ns;
  if (!wants(StreamMode::messages, ns)) return {};
  sent_messages_.insert(to_text(message_id));
  return [listener = listener_, ns, message_id,
          metadata = message_metadata(checkpoint, task)](const Json& chunk) {
    JsonWriter out;
    out.begin_array().begin_object().raw(R"("type":"AIMessageChunk")").key("id").text(message_id);
    for (const auto& item : chunk.items()) out.key(item.key()).json(item.value());
    listener->on_event({StreamMode::messages, ns, out.end_object().raw(metadata).end_array().take()});
  };
}

/// Messages that a node returns are sent whole, unless they were streamed or it was given them.
void RunStream::emit_new_messages(const Checkpoint& checkpoint, const Task& task, const Write& write) {
  const std::string& ns = checkpoint.header.at.ns;
  if (!wants(StreamMode::messages, ns)) return;
  std::map<std::string_view, const Blob*> unsent;
  write.value.list.for_each([&](const Blob& message) {
    if (!sent_messages_.contains(quoted_id(message))) unsent[quoted_id(message)] = &message;
  });
  const auto given = checkpoint.values.find(write.channel);
  if (unsent.empty() || given == checkpoint.values.end()) return;
  given->second.list.for_each([&](const Blob& message) { unsent.erase(quoted_id(message)); });
  write.value.list.for_each([&](const Blob& message) {
    if (!unsent.contains(quoted_id(message))) return;
    sent_messages_.emplace(quoted_id(message));
    emit(StreamMode::messages, ns, [&](JsonWriter& out) {
      out.begin_array().raw(message.bytes()).raw(message_metadata(checkpoint, task)).end_array();
    });
  });
}

JsonText RunStream::message_metadata(const Checkpoint& checkpoint, const Task& task) const {
  JsonWriter out;
  out.begin_object().key("run_id").text(run_->id.text).key("thread_id").text(run_->thread.text);
  out.key("langgraph_step").number(checkpoint.header.step + 1).key("langgraph_node").text(task.node);
  out.key("langgraph_triggers").json(triggers_of(task));
  out.key("langgraph_checkpoint_ns").text(child_namespace(checkpoint.header.at.ns, task));
  return out.end_object().take();
}

}  // namespace respool
