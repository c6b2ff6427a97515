#include "graph/restatement.h"

#include <set>

#include "graph/saver/native_form.h"

namespace respool {
namespace {

void add_progress(Restatement& events, Time time, const TaskRef& task, const Progress& progress) {
  for (const auto& [key, effect] : progress.effects)
    events.push_back({time, EffectRecorded{task, key, effect}});
  if (progress.interrupt) events.push_back({time, TaskPaused{task, *progress.interrupt}});
  if (progress.failure) events.push_back({time, TaskFailed{task, *progress.failure}});
  if (progress.result)
    events.push_back({time, TaskFinished{task, progress.result->writes, progress.result->targets}});
  if (!progress.saved.empty()) events.push_back({time, WritesSaved{task, progress.path, progress.saved}});
}

void add_lineage(Restatement& events, const Thread& thread, const std::string& ns, std::set<RunId>& seen) {
  for (const auto& [id, checkpoint] : thread.lineages.at(ns).checkpoints) {
    const CheckpointHeader& header = checkpoint.header;
    const Time time = header.at.id ? checkpoint.created_at : thread.updated_at;
    // The fold knows only the parents that it has met already.
    const Checkpoint* parent = header.parent && header.parent < id ? thread.find(ns, header.parent) : nullptr;
    auto run = header.client ? run_begun_by(thread, header, parent) : std::nullopt;
    if (run && seen.insert(run->run).second) events.push_back({time, std::move(*run)});
    if (header.at.id) {
      ChannelEditor editor(parent ? parent->values : Channels());
      editor.become(checkpoint.values);
      events.push_back({time, CheckpointSaved{header, editor.take_deltas()}});
    }
    for (const auto& [task, progress] : checkpoint.progress)
      add_progress(events, time, {{ns, id}, task}, progress);
    if (checkpoint.standing) events.push_back({time, StandingReported{id, *checkpoint.standing}});
  }
}

}  // namespace

Restatement events_of(const Thread& thread, Time now) {
  Restatement events{{thread.created_at, thread.about}};
  std::set<RunId> seen;
  for (const auto& [ns, lineage] : thread.lineages) add_lineage(events, thread, ns, seen);
  for (const auto& [id, run] : thread.runs) {
    if (!run.has_ended()) continue;
    events.push_back({run.created_at, RunQueued{run.spec}});
    for (const auto& [message, text] : run.partial)
      events.push_back({run.updated_at, TokensStreamed{id, {}, message, {text}}});
    events.push_back({run.updated_at, RunEnded{id, run.status, run.error, run.cancel_reason}});
  }
  for (const RunId& id : thread.queue) {
    const Run& run = thread.runs.at(id);
    events.push_back({run.created_at, RunQueued{run.spec}});
  }
  for (const Webhook& webhook : thread.webhooks) events.push_back({now, WebhookQueued{webhook}});
  events.push_back({now, StatusChanged{thread.status}});
  return events;
}

}  // namespace respool
