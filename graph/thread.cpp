#include "graph/thread.h"

#include <algorithm>

#include <boost/mp11/algorithm.hpp>

#include "events/stream.h"
#include "graph/messages.h"
#include "graph/stream/pieces.h"

namespace respool {
namespace {

constexpr std::size_t kEditsKept = 16;

Checkpoint& checkpoint_at(Thread& thread, const CheckpointRef& at) {
  auto& checkpoints = thread.lineages[at.ns].checkpoints;
  const bool is_last = !checkpoints.empty() && checkpoints.rbegin()->first == at.id;
  return is_last ? checkpoints.rbegin()->second : checkpoints.try_emplace(checkpoints.end(), at.id)->second;
}

Progress& progress_at(Thread& thread, const TaskRef& task) {
  return checkpoint_at(thread, task.checkpoint).progress[task.id];
}

void on(Thread& thread, const ThreadDescribed& event) {
  if (!thread.exists) thread.created_at = thread.updated_at;
  thread.exists = true;
  thread.about = event;
}

void on(Thread& thread, const StatusChanged& event) { thread.status = event.status; }

void on(Thread& thread, const ThreadDeleted& /*event*/) { thread = {}; }

void on(Thread& thread, const RunQueued& event) {
  Run& run =
      thread.runs[event.run.id] = {event.run, RunStatus::pending, thread.updated_at, thread.updated_at};
  run.queued_at = thread.stream_position;
  thread.queue.push_back(event.run.id);
}

void note_found(Thread& thread, const Checkpoint* checkpoint) {
  if (!checkpoint) return;
  thread.resumption.found.push_back(*checkpoint);
  for (const Task& task : checkpoint->header.next)
    note_found(thread, thread.latest(child_namespace(checkpoint->header.at.ns, task)));
}

void on(Thread& thread, const RunStarted& event) {
  Run& run = thread.runs[event.run];
  run.status = RunStatus::running;
  run.began_at = thread.last_run_began = thread.stream_position;
  run.updated_at = thread.updated_at;
  // It may have overtaken delayed runs.
  const auto place = std::ranges::find(thread.queue, event.run);
  if (place != thread.queue.end()) std::rotate(thread.queue.begin(), place, std::next(place));
  thread.resumption = {};
  if (run.spec.input) return;
  thread.resumption.run = event.run;
  note_found(thread, thread.latest());
}

void on(Thread& thread, const RunEnded& event) {
  Run& run = thread.runs[event.run];
  run.status = event.status;
  run.error = event.error;
  run.cancel_reason = event.cancel_reason;
  if (event.status == RunStatus::success) run.partial.clear();
  run.updated_at = thread.updated_at;
  std::erase(thread.queue, event.run);
  if (event.error && event.error->code == Code::context_lost) thread.lacks_context = true;
  if (run.spec.durability != Durability::exit) return;
  for (auto& [ns, lineage] : thread.lineages) lineage.checkpoints[lineage.latest].header.hidden = false;
}

void on(Thread& thread, const CheckpointSaved& event) {
  const CheckpointHeader& header = event.header;
  const Checkpoint* parent = header.parent ? thread.find(header.at.ns, header.parent) : nullptr;
  Checkpoint& checkpoint = checkpoint_at(thread, header.at);
  checkpoint.header = header;
  checkpoint.created_at = thread.updated_at;
  if (parent) {
    checkpoint.shown_parent = parent->header.hidden ? parent->shown_parent : header.parent;
    checkpoint.values = parent->values;
  } else {
    checkpoint.values.clear();  // a client may save an id again
  }
  if (header.client) thread.has_client = true;
  for (const Delta& delta : event.deltas) apply_delta(checkpoint.values, delta);
  thread.lacks_context = false;
  thread.has_expired = false;
  CheckpointId& latest = thread.lineages[header.at.ns].latest;
  if (header.at.id > latest) latest = header.at.id;
}

void on(Thread& thread, const CheckpointAmended& event) {
  Checkpoint& checkpoint = checkpoint_at(thread, event.at);
  for (const Delta& delta : event.deltas) apply_delta(checkpoint.values, delta);
  checkpoint.header.next = event.next;
  checkpoint.header.waiting = event.waiting;
}

void on(Thread& thread, const EffectRecorded& event) {
  Progress& progress = progress_at(thread, event.task);
  progress.effects[event.key] = event.effect;
  if (event.key.kind == EffectKind::answer) progress.interrupt.reset();
  if (event.effect.system) thread.last_system = event.effect.system;
  // A short side question to a model must not displace the conversation.
  if (thread.has_client && 2 * event.effect.messages.size() >= thread.last_prompt.size())
    thread.last_prompt = event.effect.messages;
  if (event.key.kind != EffectKind::model || !event.effect.result || thread.queue.empty()) return;
  if (const std::string_view id = quoted_id(event.effect.result); !id.empty())
    thread.runs[thread.queue.front()].partial.erase({std::string(inside_of(id))});
}

void on(Thread& /*thread*/, const ItemsRecalled& /*event*/) {}

void on(Thread& thread, const TaskFinished& event) {
  Progress& progress = progress_at(thread, event.task);
  progress.result = {event.writes, event.targets};
  progress.interrupt.reset();
  progress.failure.reset();
}

void on(Thread& thread, const TaskPaused& event) {
  Progress& progress = progress_at(thread, event.task);
  progress.interrupt = event.interrupt;
  progress.failure.reset();
}

/// The next attempt asks again for what may have caused this one to fail: a model's answer, a read, or a
/// call that failed. It repeats no action that took place, or that may have.
void on(Thread& thread, const TaskFailed& event) {
  Progress& progress = progress_at(thread, event.task);
  progress.failure = event.failure;
  // A job that is retried reads its messages from this record, so it stays as a call about to be made.
  for (auto& [key, effect] : progress.effects) {
    const bool has_failed = effect.error && effect.error->code != Code::cancelled;
    if (key.kind == EffectKind::extraction && has_failed) effect.error.reset();
  }
  std::erase_if(progress.effects, [](const auto& entry) {
    const auto& [key, effect] = entry;
    if (effect.error) return effect.error->code != Code::cancelled && !effect.is_final;
    return key.kind == EffectKind::model || key.kind == EffectKind::store_read ||
           key.kind == EffectKind::clock;
  });
}

void on(Thread& thread, const WritesSaved& event) {
  thread.has_client = true;
  if (thread.may_have_left_out(event.task.checkpoint)) return;  // they come with the rest of the past
  auto& standing = checkpoint_at(thread, event.task.checkpoint).standing;
  if (standing && !standing->next.empty()) standing.reset();
  Progress& progress = progress_at(thread, event.task);
  progress.path = event.path;
  for (const SavedWrite& write : event.writes) {
    const auto place = std::ranges::lower_bound(progress.saved, write.index, {}, &SavedWrite::index);
    if (place != progress.saved.end() && place->index == write.index) {
      *place = write;
    } else {
      progress.saved.insert(place, write);
    }
  }
}

void on(Thread& thread, const TokensStreamed& event) {
  thread.stream_position += event.pieces.size() - 1;
  std::string& text = thread.runs[event.run].partial[event.message];
  for (const std::string& piece : event.pieces) append_piece(text, piece);
}

void on(Thread& thread, const MomentReported& event) {
  if (event.topic == Topic::answer) thread.runs[event.run].partial.erase(event.message);
  if (event.topic == Topic::values && event.venue.ns.empty())
    thread.reported_values = event.values.value_or(Channels{{kWholeState, {.blob = event.content}}});
}

void on(Thread& thread, const StandingReported& event) {
  if (thread.find("", event.at)) checkpoint_at(thread, {"", event.at}).standing = event.standing;
}

void on(Thread& thread, const StreamAdvanced& event) {
  thread.stream_position = std::max(thread.stream_position, event.position + 1);
}

/// These are for projections and streams.
using NoteEvents = boost::mp11::mp_list<RunSeen, GraphResumed, TaskSuspended, ToolCalled, CustomWritten>;

template <class Event>
  requires boost::mp11::mp_contains<NoteEvents, Event>::value
void on(Thread& /*thread*/, const Event& /*event*/) {}

void on(Thread& thread, const CheckpointClaimed& event) {
  if (thread.find(event.at.ns, event.at.id)) checkpoint_at(thread, event.at).claimed_by = event.reader;
}

void on(Thread& thread, const RunDropped& event) { thread.runs.erase(event.run); }

void on(Thread& thread, const ThreadExpired& /*event*/) { thread.has_expired = true; }

void on(Thread& thread, const WebhookQueued& event) { thread.webhooks.push_back(event.webhook); }

void on(Thread& thread, const WebhookTried& event) {
  const auto webhook = std::ranges::find(thread.webhooks, event.run, &Webhook::run);
  if (webhook == thread.webhooks.end()) return;
  ++webhook->failures;
  webhook->retry_at = event.retry_at;
  if (!event.retry_at) thread.webhooks.erase(webhook);
}

void on(Thread& thread, const WebhookResumed& event) {
  const auto webhook = std::ranges::find(thread.webhooks, event.run, &Webhook::run);
  if (webhook != thread.webhooks.end()) webhook->retry_at.reset();
}

/// Every namespace is named, so that a new one is known to be new. Of a subgraph's call that is over, the
/// name is all. Writes that wait for their checkpoint are kept.
void keep_for_client(Thread& present, const Thread& thread) {
  const Checkpoint* root = thread.latest();
  for (const auto& [ns, lineage] : thread.lineages) {
    const bool is_over = ns.find(':') != std::string::npos && root && lineage.latest < root->header.at.id;
    const auto& all = lineage.checkpoints;
    Lineage& kept = present.lineages[ns];
    kept.latest = lineage.latest;
    kept.checkpoints.insert(is_over ? all.upper_bound(lineage.latest) : all.lower_bound(lineage.latest),
                            all.end());
  }
}

void keep(Thread& present, const Thread& thread, const Checkpoint* checkpoint) {
  if (!checkpoint) return;
  const CheckpointRef& at = checkpoint->header.at;
  Lineage& lineage = present.lineages[at.ns];
  lineage.latest = thread.lineages.at(at.ns).latest;
  lineage.checkpoints[at.id] = *checkpoint;
  for (const Task& task : checkpoint->header.next)
    keep(present, thread, thread.latest(child_namespace(at.ns, task)));
}

}  // namespace

const Progress& Checkpoint::progress_of(const TaskId& task) const {
  static const Progress none;
  const auto found = progress.find(task);
  return found == progress.end() ? none : found->second;
}

const Checkpoint* Thread::latest(std::string_view ns) const { return find(ns, {}); }

const Checkpoint* Thread::find(std::string_view ns, const CheckpointId& id) const {
  const auto lineage = lineages.find(ns);
  if (lineage == lineages.end() || lineage->second.checkpoints.empty()) return nullptr;
  const auto& checkpoints = lineage->second.checkpoints;
  const CheckpointId& wanted = id ? id : lineage->second.latest;
  const auto found =
      checkpoints.rbegin()->first == wanted ? std::prev(checkpoints.end()) : checkpoints.find(wanted);
  return found != checkpoints.end() && found->second.header.at.id ? &found->second : nullptr;
}

const Run* Thread::find(const RunId& id) const {
  const auto found = runs.find(id);
  return found == runs.end() ? nullptr : &found->second;
}

bool Thread::may_have_left_out(const CheckpointRef& at) const {
  const auto lineage = lineages.find(at.ns);
  if (has_past || lineage == lineages.end()) return false;
  const auto& [latest, checkpoints] = lineage->second;
  return latest && at.id <= latest && !checkpoints.contains(at.id ? at.id : latest);
}

const Run* next_run(const Thread& thread, Time now) {
  for (const RunId& id : thread.queue) {
    const Run* run = thread.find(id);
    if (run->status == RunStatus::running || run->spec.not_before <= now) return run;
  }
  return nullptr;
}

std::optional<Time> expiry_of(const Thread& thread) {
  const auto& life = thread.about.life;
  if (!life || !thread.queue.empty() || !thread.webhooks.empty()) return std::nullopt;
  if (life->strategy == ExpiryStrategy::keep_latest && thread.has_expired) return std::nullopt;
  return thread.updated_at + life->ttl;
}

std::optional<Time> alarm_of(const Thread& thread) {
  std::optional<Time> alarm = expiry_of(thread);
  const auto consider = [&alarm](const std::optional<Time>& time) {
    if (time && (!alarm || time < alarm)) alarm = time;
  };
  for (const Webhook& webhook : thread.webhooks) consider(webhook.retry_at);
  if (next_run(thread, kDueAtRestart)) return alarm;  // the end of that run starts the next
  for (const RunId& id : thread.queue) consider(thread.find(id)->spec.not_before);
  return alarm;
}

std::string child_namespace(std::string_view ns, const Task& task) {
  return std::string(ns) + (ns.empty() ? "" : "|") + task.node + ":" + task.id.text;
}

void apply(Thread& thread, const ThreadEvent& event, Time time) {
  thread.updated_at = time;
  ++thread.stream_position;
  std::visit([&](const auto& typed) { on(thread, typed); }, event);
}

bool needs_past(const Thread& thread, const ThreadEvent& event) {
  if (thread.has_past) return false;
  const auto lacks = [&](std::string_view ns, const CheckpointId& id) { return id && !thread.find(ns, id); };
  if (const auto* saved = std::get_if<CheckpointSaved>(&event))
    return lacks(saved->header.at.ns, saved->header.parent) ||
           (saved->header.client && thread.may_have_left_out(saved->header.at));
  if (const auto* recorded = std::get_if<EffectRecorded>(&event))
    return thread.has_client && thread.may_have_left_out(recorded->task.checkpoint);
  if (const auto* queued = std::get_if<RunQueued>(&event)) return lacks("", queued->run.from);
  return false;
}

Thread present_of(const Thread& thread) {
  Thread present{.exists = thread.exists,
                 .has_past = false,
                 .about = thread.about,
                 .status = thread.status,
                 .created_at = thread.created_at,
                 .updated_at = thread.updated_at,
                 .queue = thread.queue,
                 .last_system = thread.last_system,
                 .lacks_context = thread.lacks_context,
                 .has_client = thread.has_client,
                 .last_prompt = thread.last_prompt,
                 .has_expired = thread.has_expired,
                 .resumption = thread.resumption,
                 .webhooks = thread.webhooks,
                 .stream_position = thread.stream_position,
                 .last_run_began = thread.last_run_began,
                 .reported_values = thread.reported_values};
  if (thread.has_client) keep_for_client(present, thread);
  // An edit's parent says what question was open when it was made.
  for (const Checkpoint* kept = thread.latest(); kept;) {
    keep(present, thread, kept);
    const bool is_edit =
        kept->header.source == Source::update && kept->header.parent && !kept->header.next.empty();
    kept = is_edit && present.lineages[""].checkpoints.size() < kEditsKept
               ? thread.find("", kept->header.parent)
               : nullptr;
  }
  for (const RunId& id : thread.queue) {
    const Run& run = present.runs[id] = thread.runs.at(id);
    if (run.spec.from) keep(present, thread, thread.find("", run.spec.from));
  }
  return present;
}

void add_past(Thread& thread, Thread whole) {
  thread.lineages.merge(whole.lineages);
  for (auto& [ns, lineage] : whole.lineages) thread.lineages[ns].checkpoints.merge(lineage.checkpoints);
  thread.runs.merge(whole.runs);
  thread.has_past = true;
}

bool ends_stream(const ThreadEvent& event) { return std::holds_alternative<ThreadDeleted>(event); }

std::optional<Time> due_of(const Thread& thread) {
  const auto is_being_sent = [](const Webhook& webhook) { return !webhook.retry_at; };
  const bool has_work =
      next_run(thread, kDueAtRestart) || std::ranges::any_of(thread.webhooks, is_being_sent);
  return has_work ? kDueAtRestart : alarm_of(thread);
}

}  // namespace respool
