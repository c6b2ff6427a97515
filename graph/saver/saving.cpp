// Deciding PutCheckpoint and PutWrites.

#include <algorithm>

#include <fmt/format.h>

#include "graph/saver/calls.h"
#include "graph/saver/metadata.h"
#include "graph/saver/native_form.h"
#include "graph/saver/sent_values.h"

namespace respool {
namespace {

Result<> check_writer(const Thread& thread, const Setting& setting, const CheckpointRef& at,
                      std::optional<Time> incarnation) {
  RESPOOL_CHECK(check_name("a checkpoint's id", at.id.text, kMaxIdBytes));
  if (incarnation && (!thread.exists || *incarnation != thread.created_at)) {
    return fail(Code::version_conflict,
                fmt::format("thread \"{}\" was deleted after this writer read it, so nothing was saved",
                            setting.thread_id.text));
  }
  return check_is_clients(thread, setting);
}

Error lost_race(const ThreadId& id) {
  return {
      Code::version_conflict,
      fmt::format("another writer changed thread \"{}\" after this one read it, so this step was not saved; "
                  "run the turn again",
                  id.text)};
}

/// The event, if one is needed, by which `claim` takes `checkpoint`, which may be null.
Result<ThreadEvents> take_claim(const Checkpoint* checkpoint, const std::optional<Claim>& claim,
                                const ThreadId& id) {
  if (!checkpoint || !claim || checkpoint->claimed_by == claim->reader) return ThreadEvents();
  // A rebase forgets claims.
  if (checkpoint->claimed_by != claim->seen && checkpoint->claimed_by != 0) return fail(lost_race(id));
  return ThreadEvents{CheckpointClaimed{checkpoint->header.at, claim->reader}};
}

Result<> check_follows_latest(const Thread& thread, const PutCheckpoint& command, const ThreadId& id) {
  const auto lineage = thread.lineages.find(command.at.ns);
  const CheckpointId latest = lineage == thread.lineages.end() ? CheckpointId() : lineage->second.latest;
  if (latest != command.parent) return fail(lost_race(id));
  if (command.at.id > latest) return {};
  return fail(
      Code::version_conflict,
      fmt::format("checkpoint {} sorts before its parent {}, so it would never be read; this machine's "
                  "clock is behind that of the last writer",
                  command.at.id.text, latest.text));
}

Result<std::vector<Delta>> deltas_of(const Thread& thread, const PutCheckpoint& command,
                                     const Checkpoint* parent) {
  const Checkpoint* base = find_base(thread, command.base);
  Channels values;
  for (const auto& [channel, sent] : command.values) {
    RESPOOL_TRY(value, received(thread, base, channel, sent));
    values.emplace_hint(values.end(), channel, std::move(value));
  }
  ChannelEditor editor(parent ? parent->values : Channels());
  editor.become(values);
  return editor.take_deltas();
}

/// The plain metadata of a thread's first checkpoint becomes the thread's own, to be searched by.
ThreadDescribed described_by(const Thread& thread, const Json& labels) {
  ThreadDescribed about = thread.about;
  Json metadata = thread.exists ? from_text(about.metadata) : Json::object();
  for (const auto& item : labels.items()) {
    if (item.value().is_primitive() && !item.value().is_null()) metadata.emplace(item.key(), item.value());
  }
  about.metadata = to_text(metadata);
  if (about.metadata.size() > kMaxMetadataBytes)
    about.metadata = thread.exists ? thread.about.metadata : "{}";
  if (about.subject.empty()) about.subject = user_of(labels);
  return about;
}

/// Of the thread, of its user and of a run, where `header` is the first sign of them.
void add_introductions(ThreadEvents& events, const Thread& thread, const PutCheckpoint& command,
                       const CheckpointHeader& header, const Checkpoint* parent) {
  const bool is_root = header.at.ns.empty();
  auto run = run_begun_by(thread, header, parent);
  if (!thread.exists || (is_root && !thread.latest())) {
    events.emplace_back(described_by(thread, is_root ? json_of(header.labels) : Json()));
  } else if (run && !run->subject.empty() && thread.about.subject.empty()) {
    ThreadDescribed about = thread.about;
    about.subject = run->subject;
    events.emplace_back(std::move(about));
  }
  if (!run) return;
  // In the labels, another user's id in the metadata would hide it.
  if (std::string user = user_of(json_of(command.configurable)); !user.empty())
    run->subject = std::move(user);
  events.emplace_back(std::move(*run));
}

/// Of a thread whose latest checkpoint is about to be `at`, for which writes may have come early.
ThreadStatus status_at(const Thread& thread, const CheckpointRef& at) {
  const auto lineage = thread.lineages.find(at.ns);
  if (lineage == thread.lineages.end()) return ThreadStatus::idle;
  const auto checkpoint = lineage->second.checkpoints.find(at.id);
  if (checkpoint == lineage->second.checkpoints.end()) return ThreadStatus::idle;
  ThreadStatus status = ThreadStatus::idle;
  for (const auto& [id, progress] : checkpoint->second.progress)
    status = std::max(status, status_after(progress.saved));
  return status;
}

bool is_at_head(const Thread& thread, const CheckpointRef& at) {
  const Checkpoint* latest = thread.latest();
  return at.ns.empty() && (!latest || at.id >= latest->header.at.id);
}

bool has_write(const Thread& thread, const TaskRef& task, std::int64_t index) {
  const auto lineage = thread.lineages.find(task.checkpoint.ns);
  if (lineage == thread.lineages.end()) return false;
  const auto checkpoint = lineage->second.checkpoints.find(task.checkpoint.id);
  return checkpoint != lineage->second.checkpoints.end() &&
         std::ranges::binary_search(checkpoint->second.progress_of(task.id).saved, index, {},
                                    &SavedWrite::index);
}

}  // namespace

const Checkpoint* find_base(const Thread& thread, const KnownBase& base) {
  const Checkpoint* found = base.at.id ? thread.find(base.at.ns, base.at.id) : nullptr;
  const bool is_same =
      found && !found->header.hidden && found->header.client && found->header.client->tag == base.tag;
  return is_same ? found : nullptr;
}

Result<> check_is_clients(const Thread& thread, const Setting& setting) {
  if (thread.has_client ||
      (thread.lineages.empty() &&
       (thread.queue.empty() || setting.graphs.is_hosted(thread.find(thread.queue.front())->spec.graph))))
    return {};
  return fail(Code::invalid_argument,
              fmt::format("thread \"{}\" belongs to the server's own graph \"{}\"; give the Python graph "
                          "another thread id",
                          setting.thread_id.text, thread.about.graph));
}

Result<ThreadEvents> decide(const Thread& thread, const PutCheckpoint& command, const Setting& setting) {
  const CheckpointRef& at = command.at;
  RESPOOL_CHECK(check_writer(thread, setting, at, command.incarnation));
  if (find_base(thread, {at, command.tag})) return ThreadEvents();  // a retry
  if (command.follows_latest && !thread.find(at.ns, at.id))
    RESPOOL_CHECK(check_follows_latest(thread, command, setting.thread_id));

  const Checkpoint* parent = command.parent ? thread.find(at.ns, command.parent) : nullptr;
  RESPOOL_TRY(deltas, deltas_of(thread, command, parent));
  CheckpointHeader header{
      .at = at, .parent = command.parent, .client = ClientFields{command.fields, command.tag}};
  set_client_metadata(header, metadata_with(json_of(command.metadata), json_of(command.configurable)));

  RESPOOL_TRY(events, take_claim(parent, command.claim, setting.thread_id));
  add_introductions(events, thread, command, header, parent);
  const ThreadStatus status = is_at_head(thread, at) ? status_at(thread, at) : thread.status;
  events.emplace_back(CheckpointSaved{std::move(header), std::move(deltas)});
  if (status != thread.status) events.emplace_back(StatusChanged{status});
  return std::move(events);
}

Result<ThreadEvents> decide(const Thread& thread, const PutWrites& command, const Setting& setting) {
  RESPOOL_CHECK(check_writer(thread, setting, command.task.checkpoint, command.incarnation));
  const Checkpoint* base = find_base(thread, command.base);
  WritesSaved saved{command.task, command.path};
  for (const auto& [index, channel, sent] : command.writes) {
    if (index >= 0 && has_write(thread, command.task, index)) continue;
    RESPOOL_TRY(value, received(thread, base, channel, sent));
    saved.writes.push_back({index, channel, std::move(value)});
  }
  const CheckpointRef& at = command.task.checkpoint;
  RESPOOL_TRY(events, take_claim(thread.find(at.ns, at.id), command.claim, setting.thread_id));
  if (saved.writes.empty()) return std::move(events);
  std::ranges::stable_sort(saved.writes, {}, &SavedWrite::index);
  const ThreadStatus status = status_after(saved.writes);
  if (!thread.exists) events.emplace_back(described_by(thread, {}));
  events.emplace_back(std::move(saved));
  if (status != ThreadStatus::idle && status != thread.status && is_at_head(thread, at))
    events.emplace_back(StatusChanged{status});
  return std::move(events);
}

bool needs_past(const Thread& thread, const PutCheckpoint& command) {
  return thread.may_have_left_out(command.at) ||
         (command.parent && !thread.find(command.at.ns, command.parent));
}

bool needs_past(const Thread& thread, const PutWrites& command) {
  return thread.may_have_left_out(command.task.checkpoint);
}

bool needs_past(const Thread& thread, const SaveTogether& command) {
  return std::ranges::any_of(command.saves, [&](const auto& save) {
    return std::visit([&](const auto& put) { return needs_past(thread, put); }, save);
  });
}

}  // namespace respool
