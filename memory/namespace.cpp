#include "memory/namespace.h"

#include <algorithm>

#include "events/limits.h"
#include "events/stream.h"
#include "memory/search/indexing.h"

namespace respool {
namespace {

constexpr std::size_t kRememberedTasks = 16;

void note_call(Namespace& space, const CallId& call) {
  if (!call || !space.calls.insert_or_assign(call, space.changes).second) return;
  space.calls_by_age.push_back(call);
  if (space.calls_by_age.size() <= kRememberedCalls) return;
  space.calls.erase(space.calls_by_age.front());
  space.calls_by_age.pop_front();
}

/// An entry at version 0 removes the item.
void set_entry(Namespace& space, const std::string& key, const Entry& entry) {
  const auto place = space.items.try_emplace(key).first;
  Entry& stored = place->second;
  if (stored.ttl) space.expiries.erase({stored.touched_at + *stored.ttl, key});
  if (entry.ttl) space.expiries.insert({entry.touched_at + *entry.ttl, key});
  stored = entry;
  if (entry.version == 0) space.items.erase(place);
}

void on(Namespace& space, const ItemPut& event, Time time) {
  space.changes = event.version;
  set_entry(space, event.key, {event.version, event.ttl, event.ttl_start(time)});
  const Indexing& indexing = event.indexing;
  if (!indexing.vector.empty()) space.dimensions[indexing.vector_model] = dimensions_of(indexing);
  note_call(space, event.origin.call);
}

void on(Namespace& space, const ItemDeleted& event, Time /*time*/) {
  space.changes = event.version;
  set_entry(space, event.key, {});
  note_call(space, event.origin.call);
}

void on(Namespace& space, const ItemRefreshed& event, Time time) {
  Entry entry = space.entry(event.key);
  entry.touched_at = time;
  set_entry(space, event.key, entry);
}

void on(Namespace& space, const ItemExpired& event, Time /*time*/) {
  space.changes = event.version;
  set_entry(space, event.key, {});
}

void on(Namespace& space, const JobQueued& event, Time /*time*/) {
  const JobSpec& job = event.job;
  space.jobs.push_back({job.id, job.target, job.task_hash, job.subject, job.thread, job.handoffs});
  if (!event.task.empty()) space.tasks.push_back(job.task_hash);
  if (space.tasks.size() > kRememberedTasks) space.tasks.pop_front();
}

void on(Namespace& space, const JobJoined& event, Time /*time*/) {
  std::ranges::find(space.jobs, event.job, &QueuedJob::id)->handoffs.push_back(event.handoff);
}

void on(Namespace& space, const JobPostponed& event, Time /*time*/) {
  ++space.jobs.front().failures;
  space.jobs.front().retry_at = event.retry_at;
}

void on(Namespace& space, const JobEnded& event, Time /*time*/) {
  if (!event.error) {
    note_call(space, event.job);
    for (const Handoff& handoff : space.jobs.front().handoffs) note_call(space, handoff.call);
  }
  space.jobs.pop_front();
}

void on(Namespace& /*space*/, const JobUndone& /*event*/, Time /*time*/) {}

void on(Namespace& space, const ItemsErased& event, Time /*time*/) {
  space.changes = event.version;
  for (const std::string& key : event.keys) set_entry(space, key, {});
  const std::set<CallId> jobs(event.jobs.begin(), event.jobs.end());
  std::erase_if(space.jobs, [&](const QueuedJob& job) { return jobs.contains(job.id); });
  for (const CallId& job : jobs) space.calls.erase(job);
  for (const std::string& task : event.tasks) std::erase(space.tasks, task);
}

void on(Namespace& space, const NamespaceErased& /*event*/, Time /*time*/) { space = {}; }

}  // namespace

Entry Namespace::entry(std::string_view key) const {
  const auto item = items.find(key);
  return item == items.end() ? Entry() : item->second;
}

const QueuedJob* Namespace::queued(const CallId& id) const {
  const auto found = std::ranges::find_if(jobs, [&](const QueuedJob& job) {
    return job.id == id || std::ranges::find(job.handoffs, id, &Handoff::call) != job.handoffs.end();
  });
  return found == jobs.end() ? nullptr : &*found;
}

std::optional<std::uint64_t> Namespace::version_made_by(const CallId& call) const {
  const auto found = calls.find(call);
  return found == calls.end() ? std::nullopt : std::optional(found->second);
}

void apply(Namespace& space, const MemoryEvent& event, Time time) {
  std::visit([&](const auto& typed) { on(space, typed, time); }, event);
}

/// With items that expire, a job under way keeps the stream due on every tick, so that no expiry slips.
std::optional<Time> due_of(const Namespace& space) {
  const std::optional<Time> expiry =
      space.expiries.empty() ? std::nullopt : std::optional(space.expiries.begin()->at);
  if (space.jobs.empty()) return expiry;
  const Time job = space.jobs.front().retry_at.value_or(kDueAtRestart);
  return expiry ? std::max(std::min(job, *expiry), kDueAtRestart + Duration(1)) : job;
}

}  // namespace respool
