#include "graph/stream/narrator.h"

#include <algorithm>
#include <set>

#include "events/limits.h"
#include "graph/messages.h"
#include "graph/run/pauses.h"
#include "graph/saver/native_form.h"
#include "graph/stream/pieces.h"
#include "graph/superstep.h"
#include "graph/views.h"

namespace respool {
namespace {

using ContentWriter = std::function<void(JsonWriter&)>;

constexpr std::size_t kTasksScanned = 16;  // in a larger step they are indexed

Json triggers_of(const Task& task) {
  return Json::array({task.arg ? "__pregel_push" : "branch:to:" + task.node});
}

ContentWriter writer_of(Blob json) {
  return [json = std::move(json)](JsonWriter& out) { out.raw(json.bytes_or("null")); };
}

ContentWriter pause_writer(std::vector<Interrupt> interrupts) {
  return [interrupts = std::move(interrupts)](JsonWriter& out) {
    write_interrupts(out.begin_object().key("__interrupt__"), interrupts);
    out.end_object();
  };
}

ContentWriter reported_writer(const MomentReported& event) {
  return [content = event.content, values = event.values, key = event.key](JsonWriter& out) {
    if (!values) return write_blob(out, content);
    if (!content) return write_channels(out, *values);
    out.begin_object().raw(inside_of(to_text(json_of(content))));
    if (key.empty()) {
      for (const auto& [channel, value] : *values) value.write(out.key(channel));
    } else {
      write_channels(out.key(key), *values);
    }
    out.end_object();
  };
}

std::string message_id_of(const Blob& message) {
  const std::string_view quoted = quoted_id(message);
  return quoted.empty() ? "" : from_text(quoted).get<std::string>();
}

/// The messages that a task wrote, less those that it was given and those that its model answered with.
std::set<std::string_view> new_messages(const Checkpoint& checkpoint, const Task& task, const Write& write) {
  std::set<std::string_view> ids;
  write.value.list.for_each([&](const Blob& message) { ids.insert(quoted_id(message)); });
  for (const auto& [key, effect] : checkpoint.progress_of(task.id).effects) {
    if (key.kind == EffectKind::model && effect.result) ids.erase(quoted_id(effect.result));
  }
  const auto given = checkpoint.values.find(write.channel);
  if (!ids.empty() && given != checkpoint.values.end())
    given->second.list.for_each([&](const Blob& message) { ids.erase(quoted_id(message)); });
  return ids;
}

}  // namespace

/// The telling of one event. Every moment takes a number whether or not it is wanted, so that its id does not
/// depend on who listens. A graph that has since been removed or changed leaves out what only it could say.
class Narrator::Telling {
 public:
  Telling(Narrator& narrator, const Thread& thread, Topics topics)
      : narrator_(narrator), thread_(thread), topics_(topics) {
    if (!thread.queue.empty()) enter_run(thread.queue.front());
  }

  Moments take() { return std::move(moments_); }

  template <class Event>
  void on(const Event& /*event*/) {}

  void on(const RunStarted& event) {
    if (enter_run(event.run) && wants(Topic::run_began)) add(scene());
  }

  void on(const RunEnded& event) {
    if (!enter_run(event.run)) return;
    Scene ending = scene();
    ending.conclusion = {event.status, event.error, false, false, run_->began_at > 0};
    const Checkpoint* latest = thread_.latest();
    if (event.status == RunStatus::success && latest && enter(latest->header.at) &&
        (has_next(*latest) || (!thread_.has_client && pauses_here()))) {
      ending.conclusion.is_paused = true;
      ending.conclusion.has_questions = tell_pause();
    }
    if (wants(Topic::run_ended)) add(std::move(ending));
  }

  void on(const CheckpointSaved& event) {
    const CheckpointHeader& header = event.header;
    if (header.source == Source::fork || thread_.has_client) return;  // a fork is told when it is resumed
    enter_run(header.source == Source::update ? RunId() : header.run);
    if (!enter(header.at)) return;
    if (header.source == Source::input && !header.at.ns.empty()) tell_subgraph_began();
    const Checkpoint* parent = header.source == Source::loop ? thread_.find(ns(), header.parent) : nullptr;
    tell_checkpoint(header.source == Source::update || (parent && wrote_shown(*parent)));
  }

  void on(const GraphResumed& event) {
    if (!enter(CheckpointRef{event.ns})) return;
    if (!event.ns.empty()) tell_subgraph_began();
    tell_checkpoint(true);
  }

  void on(const TaskFinished& event) {
    if (!enter(event.task)) return;
    for (const Write& write : event.writes) {
      if (!event.cached && holds_messages(write)) tell_messages(write);
    }
    tell_update(event.cached ? Topic::cached_update : Topic::update);
    tell_stop(std::nullopt);
  }

  void on(const TaskSuspended& event) {
    if (enter(event.task)) tell_stop(std::nullopt);
  }

  void on(const TaskFailed& event) {
    if (!event.failure.retry_at && enter(event.task)) tell_stop(event.failure.error);
  }

  void on(const EffectRecorded& event) {
    const Blob& result = event.effect.result;
    if (event.key.kind == EffectKind::answer && wants(Topic::answered))
      add(scene(), writer_of(blob_of(interrupt_id(event.task.id, event.key.index))));
    if (event.key.kind == EffectKind::model && result && wants(Topic::answer) && enter(event.task))
      add(message_scene(message_id_of(result)), writer_of(result));
  }

  void on(const ToolCalled& event) {
    if (!wants(Topic::tool_called) || !enter(event.task)) return;
    add(scene(), [event](JsonWriter& out) {
      out.begin_object().key("id").text(event.call_id).raw(inside_of(event.request.bytes())).end_object();
    });
  }

  void on(const CustomWritten& event) {
    if (wants(Topic::custom) && enter(event.task)) add(scene(), writer_of(event.data));
  }

  void on(const MomentReported& event) {
    enter_run(event.run);
    if (!wants(event.topic)) return;
    Scene where = scene_at(event.venue, event.message);
    if (event.topic == Topic::subgraph_ended) {
      const Json told = json_of(event.content);
      where.conclusion.is_paused = text_member(told, "event") == "interrupted";
      if (told.contains("error"))
        where.conclusion.error = {Code::node_failed, std::string(text_member(told, "error"))};
    }
    add(std::move(where), reported_writer(event));
  }

  void on(const TokensStreamed& event) {
    if (!topics_.has(Topic::token)) return;
    const auto shared = scene_of(event);
    std::uint64_t position = thread_.stream_position - event.pieces.size();
    for (const std::string& piece : event.pieces)
      moments_.push_back(token_moment(++position, thread_.updated_at, shared, piece));
  }

  std::shared_ptr<const Scene> scene_of(const TokensStreamed& tokens) {
    enter_run(tokens.run);
    if (tokens.venue) return std::make_shared<const Scene>(scene_at(*tokens.venue, tokens.message));
    enter(tokens.task);
    return std::make_shared<const Scene>(message_scene(tokens.message.text));
  }

 private:
  bool enter_run(const RunId& id) {
    run_ = thread_.find(id);
    return run_ != nullptr;
  }

  bool enter(const CheckpointRef& at) {
    checkpoint_ = thread_.find(at.ns, at.id);
    const Graph* root =
        narrator_.graphs_.find(run_ ? run_->spec.graph : thread_.about.graph).value_or(nullptr);
    graph_ = root ? root->at_namespace(at.ns) : nullptr;
    return checkpoint_ != nullptr;
  }

  bool enter(const TaskRef& task) {
    task_ = run_ && enter(task.checkpoint) ? narrator_.find_task(*checkpoint_, task.id) : nullptr;
    return task_ && task_->node != kStart;
  }

  const std::string& ns() const { return checkpoint_->header.at.ns; }
  const Node* node() const { return graph_ ? graph_->find_node(task_->node) : nullptr; }
  bool pauses_here() const { return graph_ && pauses_at(*graph_, *checkpoint_, run_->spec); }

  /// Takes the next number. If it returns true, `add` may follow.
  bool wants(Topic topic) {
    topic_ = topic;
    ++count_;
    return topics_.has(topic);
  }

  void add(Scene where, ContentWriter writer = nullptr) {
    const StreamId number = std::min(count_, kMomentsPerEvent) - 1;
    moments_.push_back(std::make_shared<const StreamMoment>(
        StreamMoment{first_id_at(thread_.stream_position) + number * kSlotsPerMoment, thread_.updated_at,
                     topic_, std::make_shared<const Scene>(std::move(where)), "", std::move(writer)}));
  }

  Scene scene() const {
    Scene where{run_ ? narrator_.label_of(*run_) : nullptr};
    if (!checkpoint_) return where;
    where.ns = ns();
    where.step = checkpoint_->header.step + (task_ ? 1 : 0);
    if (task_) where.node = task_->node;
    return where;
  }

  Scene scene_at(const Venue& venue, const MessageId& message) const {
    return {run_ ? narrator_.label_of(*run_) : nullptr,        venue.ns, venue.node, venue.step, message.text,
            std::string(venue.message_metadata.bytes_or("{}"))};
  }

  Scene message_scene(std::string id) const {
    Scene where = scene();
    where.message_id = std::move(id);
    JsonWriter out;
    out.begin_object().key("thread_id").text(narrator_.thread_id_.text);
    if (task_) {
      out.key("run_id").text(run_->spec.id.text).key("langgraph_step").number(where.step);
      out.key("langgraph_node").text(task_->node).key("langgraph_triggers").json(triggers_of(*task_));
      out.key("langgraph_checkpoint_ns").text(child_namespace(ns(), *task_));
    }
    where.message_metadata = out.end_object().take();
    return where;
  }

  /// A subgraph streams only its output; the root streams every channel.
  bool is_shown(const Write& write) const {
    return ns().empty() || !graph_ || std::ranges::count(graph_->output, write.channel) > 0;
  }

  bool wrote_shown(const Checkpoint& checkpoint) const {
    return std::ranges::any_of(checkpoint.progress, [&](const auto& entry) {
      const auto& result = entry.second.result;
      return result &&
             std::ranges::any_of(result->writes, [&](const Write& write) { return is_shown(write); });
    });
  }

  bool holds_messages(const Write& write) const {
    if (!graph_) return false;
    const auto channel = graph_->channels.find(write.channel);
    return channel != graph_->channels.end() && channel->second.reducer == Reducer::messages;
  }

  ContentWriter values_writer(std::vector<Interrupt> interrupts = {}) const {
    const Channels& all = checkpoint_->values;
    return [values = ns().empty() || !graph_ ? all : select(all, graph_->output),
            interrupts = std::move(interrupts)](JsonWriter& out) { write_output(out, values, interrupts); };
  }

  void tell_subgraph_began() {
    if (wants(Topic::subgraph_began)) add(scene());
  }

  void tell_checkpoint(bool with_values) {
    const CheckpointHeader& header = checkpoint_->header;
    if (wants(Topic::step)) {
      Json step = {{"id", header.at.id.text}, {"step", header.step}, {"source", name_of(header.source)}};
      if (checkpoint_->shown_parent) step["parent_id"] = checkpoint_->shown_parent.text;
      add(scene(), writer_of(blob_of(step)));
    }
    if (wants(Topic::values) && with_values) add(scene(), values_writer());
    if (wants(Topic::checkpoint)) {
      JsonWriter rest;
      ThreadView(rest, narrator_.thread_id_, thread_).write_checkpoint_event(*checkpoint_);
      add(scene(), [rest = rest.take(), values = checkpoint_->values](JsonWriter& out) {
        write_channels(out.begin_object().raw(rest).key("values"), values);
        out.end_object();
      });
    }
    const bool opens_step = run_ && !pauses_here() && header.step < last_step_of(*checkpoint_, run_->spec);
    if (opens_step) tell_tasks();
  }

  void tell_tasks() {
    for (const Task& task : checkpoint_->header.next) {
      if (task.node == kStart) continue;
      task_ = &task;
      if (checkpoint_->progress_of(task.id).result) {
        tell_update(Topic::cached_update);
      } else if (wants(Topic::task)) {
        const Channels& all = checkpoint_->values;
        add(scene(), [task, input = node() ? select(all, *node()->options.reads) : all](JsonWriter& out) {
          out.begin_object().key("id").text(task.id.text).key("name").text(task.node).key("input");
          task.arg ? static_cast<void>(out.raw(task.arg.bytes())) : write_channels(out, input);
          out.key("triggers").json(triggers_of(task)).end_object();
        });
      }
    }
  }

  void tell_update(Topic topic) {
    if (!wants(topic)) return;
    Writes shown = checkpoint_->progress_of(task_->id).result->writes;
    std::erase_if(shown, [&](const Write& write) { return !is_shown(write); });
    add(scene(), [shown = std::move(shown)](JsonWriter& out) { write_update(out, shown); });
  }

  void tell_messages(const Write& write) {
    const bool is_inner = node() && node()->subgraph;
    const Topic topic = is_inner ? Topic::inner_message : Topic::message;
    const bool is_wanted = topics_.has(topic) || topics_.has(Topic::tool_answered);
    const auto ids = is_wanted ? new_messages(*checkpoint_, *task_, write) : std::set<std::string_view>();
    if (ids.empty()) {
      count_ += 2 * write.value.list.size();
      return;
    }
    write.value.list.for_each([&](const Blob& message) {
      const bool is_new = ids.contains(quoted_id(message));
      if (wants(Topic::tool_answered) && is_new && !is_inner &&
          text_member(json_of(message), "type") == "tool")
        add(scene(), writer_of(message));
      if (wants(topic) && is_new) add(message_scene(message_id_of(message)), writer_of(message));
    });
  }

  /// The task has finished, paused or failed.
  void tell_stop(const std::optional<Error>& error) {
    const auto interrupts = interrupts_of(questions_of(thread_, *checkpoint_, *task_));
    const auto& result = checkpoint_->progress_of(task_->id).result;
    if (node() && node()->subgraph && wants(Topic::subgraph_ended)) {
      Scene inner = scene();
      inner.ns = child_namespace(ns(), *task_);
      inner.conclusion = {.error = error, .is_paused = !error && !result};
      add(std::move(inner));
    }
    if (!interrupts.empty() && !error) {
      if (wants(Topic::pause)) add(scene(), pause_writer(interrupts));
      if (wants(Topic::paused_values)) add(scene(), values_writer(interrupts));
    }
    if (!wants(Topic::task_result)) return;
    add(scene(), [id = task_->id, name = task_->node, error, interrupts,
                  writes = result ? result->writes : Writes()](JsonWriter& out) {
      out.begin_object().key("id").text(id.text).key("name").text(name).key("error");
      error ? out.text(error->message) : out.null();
      writes.empty() ? static_cast<void>(out.key("result").raw("{}"))
                     : write_update(out.key("result"), writes);
      write_interrupts(out.key("interrupts"), interrupts);
      out.end_object();
    });
  }

  /// The run ends with the thread waiting. Returns whether it waits for answers.
  bool tell_pause() {
    if (wants(Topic::paused_values) && graph_ && wrote_shown(*checkpoint_)) {
      add(scene(),
          [values = values_so_far(*graph_, *checkpoint_)](JsonWriter& out) { write_channels(out, values); });
    }
    // In the classic modes each question went out when its task stopped.
    const std::vector<Question> questions = questions_at(thread_, *checkpoint_);
    if (wants(Topic::pause) && questions.empty() && !thread_.has_client) add(scene(), pause_writer({}));
    for (const Question& question : questions) {
      if (!wants(Topic::question)) continue;
      Scene where = scene();
      where.ns = question.task.checkpoint.ns;
      add(std::move(where), [asked = question.interrupt](JsonWriter& out) {
        out.begin_object().key("id").text(asked.id).key("value").raw(asked.value.bytes()).end_object();
      });
    }
    return !questions.empty();
  }

  Narrator& narrator_;
  const Thread& thread_;
  Topics topics_;
  const Run* run_ = nullptr;
  const Graph* graph_ = nullptr;
  const Checkpoint* checkpoint_ = nullptr;
  const Task* task_ = nullptr;
  Topic topic_ = Topic::values;
  StreamId count_ = 0;
  Moments moments_;
};

Moments Narrator::tell(const Thread& thread, const ThreadEvent& event, Topics topics) {
  Telling telling(*this, thread, topics);
  std::visit([&](const auto& typed) { telling.on(typed); }, event);
  return telling.take();
}

std::shared_ptr<const Scene> Narrator::scene_of(const Thread& thread, const TokensStreamed& tokens) {
  return Telling(*this, thread, {}).scene_of(tokens);
}

MomentPtr Narrator::opening_of(const Run& run) {
  return std::make_shared<const StreamMoment>(
      StreamMoment{first_id_at(run.queued_at), run.created_at, Topic::run_queued,
                   std::make_shared<const Scene>(Scene{label_of(run)})});
}

MomentPtr Narrator::closing_of(const Thread& thread, const Run& run) {
  const Scene ending{.run = label_of(run), .conclusion = {run.status, run.error}};
  return std::make_shared<const StreamMoment>(
      StreamMoment{last_id_at(thread.stream_position) + 1 - kSlotsPerMoment, run.updated_at, Topic::run_ended,
                   std::make_shared<const Scene>(ending)});
}

std::shared_ptr<const RunLabel> Narrator::label_of(const Run& run) {
  if (!label_ || label_->id != run.spec.id)
    label_ = std::make_shared<const RunLabel>(RunLabel{run.spec.id, run.spec.graph, run.spec.streaming});
  return label_;
}

const Task* Narrator::find_task(const Checkpoint& checkpoint, const TaskId& id) {
  const std::vector<Task>& tasks = checkpoint.header.next;
  if (tasks.size() <= kTasksScanned) {
    const auto found = std::ranges::find(tasks, id, &Task::id);
    return found == tasks.end() ? nullptr : &*found;
  }
  const auto indexed = [&]() -> const Task* {
    const auto place = task_places_.find(id);
    const bool is_current =
        place != task_places_.end() && place->second < tasks.size() && tasks[place->second].id == id;
    return is_current ? &tasks[place->second] : nullptr;
  };
  if (const Task* task = indexed()) return task;
  if (task_places_.size() > kMaxTasksPerStep) task_places_.clear();
  for (std::size_t i = 0; i < tasks.size(); ++i) task_places_[tasks[i].id] = i;
  return indexed();
}

MomentPtr token_moment(std::uint64_t position, Time time, std::shared_ptr<const Scene> scene,
                       std::string piece) {
  return std::make_shared<const StreamMoment>(
      StreamMoment{first_id_at(position), time, Topic::token, std::move(scene), std::move(piece)});
}

}  // namespace respool
