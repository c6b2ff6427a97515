#include "persistence/redaction.h"

namespace respool {
namespace {

template <class Event, class... Kinds>
constexpr bool kIsOneOf = (std::is_same_v<Event, Kinds> || ...);

// A job's events stay, since the order of the queue rests on them.
void blank_out(JobQueued& event) {
  event.job = {.id = event.job.id, .kind = event.job.kind, .task_hash = event.job.task_hash};
}

void blank_out(JobPostponed& event) { event.error.message.clear(); }

void blank_out(JobEnded& event) {
  if (event.error) event.error->message.clear();
  event.report.clear();
  event.messages.clear();
}

}  // namespace

void Redaction::learn(const Record& record) {
  if (record.stream.kind != StreamKind::memory) return;
  if (record.ends_stream) {
    streams_.erase(record.stream);
    return;
  }
  std::size_t index = 0;
  for_each_event(record, [&](const EncodedEvent& event) {
    const Place place{record.position, index++};
    const bool is_erasure = event.is<MemoryEvent, ItemsErased>();
    if (!is_erasure && !event.is<MemoryEvent, ItemExpired>()) return;
    Removals& removals = streams_[record.stream];
    removals.last = record.position;
    removals.has_erasure |= is_erasure;
    const ItemsErased gone =
        is_erasure ? event.as<ItemsErased>(nullptr) : ItemsErased{{event.as<ItemExpired>(nullptr).key}};
    for (const std::string& key : gone.keys) removals.keys[key] = place;
    for (const CallId& job : gone.jobs) removals.jobs[job] = place;
    for (const std::string& task : gone.tasks) removals.tasks[task] = place;
  });
}

bool Redaction::apply_to(Record& record) const {
  const auto removals = streams_.find(record.stream);
  if (removals == streams_.end() || record.position > removals->second.last) return false;
  Record rest{.time = record.time};
  BlobTable none;
  std::size_t index = 0;
  for_each_event(record, [&](const EncodedEvent& event) {
    const auto left =
        removals->second.what_is_left(event.decode<MemoryEvent>(none), {record.position, index++});
    if (left) append_event(rest, *left, event.time, none);
  });
  record.events.swap(rest.events);
  return record.events != rest.events;
}

bool Redaction::erases_from(const StreamKey& stream) const {
  const auto removals = streams_.find(stream);
  return removals != streams_.end() && removals->second.has_erasure;
}

std::optional<MemoryEvent> Redaction::Removals::what_is_left(MemoryEvent event, Place place) const {
  const auto goes_later = [&](const auto& removed, const auto& name) {
    const auto found = removed.find(name);
    return found != removed.end() && place < found->second;
  };
  bool is_kept = true;
  std::visit(
      [&]<class Event>(Event& typed) {
        if constexpr (kIsOneOf<Event, ItemPut, ItemDeleted, ItemRefreshed>) {
          is_kept = !goes_later(keys, typed.key);
        } else if constexpr (kIsOneOf<Event, JobQueued>) {
          if (goes_later(jobs, typed.job.id)) blank_out(typed);
          if (goes_later(tasks, typed.job.task_hash)) typed.task.clear();
        } else if constexpr (kIsOneOf<Event, JobPostponed, JobEnded>) {
          if (goes_later(jobs, typed.job)) blank_out(typed);
        } else if constexpr (kIsOneOf<Event, ItemsErased>) {
          typed.keys.clear();
        }
      },
      event);
  return is_kept ? std::optional(std::move(event)) : std::nullopt;
}

}  // namespace respool
