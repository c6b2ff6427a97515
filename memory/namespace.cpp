#include "memory/namespace.h"

#include <algorithm>

#include <fmt/format.h>

#include "events/limits.h"
#include "events/stream.h"

namespace respool {
namespace {

// A job is delivered again only by a run that a restart cut off, which resumes at once.
constexpr std::size_t kRememberedJobs = 4 * kMaxJobsPerNamespace;

void revise(Namespace& space, const std::string& key, const Blob& value, Time time) {
  const Revision last = space.latest(key);
  space.items[key].push_back({++space.changes, value, last.value ? last.created_at : time, time});
}

void on(Namespace& space, const ItemPut& event, Time time) { revise(space, event.key, event.value, time); }
void on(Namespace& space, const ItemDeleted& event, Time time) { revise(space, event.key, {}, time); }
void on(Namespace& space, const JobQueued& event, Time /*time*/) { space.jobs.push_back({event.job}); }

void on(Namespace& space, const JobPostponed& event, Time /*time*/) {
  ++space.jobs.front().failures;
  space.jobs.front().retry_at = event.retry_at;
}

void on(Namespace& space, const JobEnded& event, Time /*time*/) {
  space.jobs.pop_front();
  if (!event.error) space.done.push_back(event.job);
  if (space.done.size() > kRememberedJobs) space.done.pop_front();
}

}  // namespace

Result<std::string> namespace_name(const Labels& labels) {
  for (const std::string& label : labels) {
    if (label.empty()) return fail(Code::invalid_argument, "a namespace's labels cannot be empty");
  }
  // A label may hold a dot, as an email address does, so the dots that join labels are kept distinct.
  std::string name;
  for (const std::string& label : labels) {
    if (!name.empty()) name += '.';
    for (const char c : label) name += c == '.' || c == '\\' ? std::string{'\\', c} : std::string{c};
  }
  RESPOOL_CHECK(check_name("a namespace", name, kMaxNamespaceBytes));
  return name;
}

bool Namespace::is_queued(const JobId& job) const {
  return std::ranges::any_of(jobs, [&](const Job& queued) { return queued.spec.origin.job == job; });
}

Revision Namespace::latest(std::string_view key) const {
  const auto item = items.find(key);
  return item == items.end() ? Revision() : item->second.back();
}

std::optional<Revision> Namespace::revision(std::string_view key, std::uint64_t version) const {
  if (version == 0) return Revision();
  const auto item = items.find(key);
  if (item == items.end()) return std::nullopt;
  const auto found = std::ranges::lower_bound(item->second, version, {}, &Revision::version);
  return found != item->second.end() && found->version == version ? std::optional(*found) : std::nullopt;
}

void apply(Namespace& space, const MemoryEvent& event, Time time) {
  std::visit([&](const auto& typed) { on(space, typed, time); }, event);
}

Namespace present_of(const Namespace& space) {
  Namespace present{.has_past = false, .changes = space.changes, .jobs = space.jobs, .done = space.done};
  for (const auto& [key, revisions] : space.items) present.items[key] = {revisions.back()};
  return present;
}

void add_past(Namespace& space, Namespace whole) {
  for (const auto& [key, past] : whole.items) {
    auto& revisions = space.items.at(key);
    const auto known = std::ranges::lower_bound(past, revisions.front().version, {}, &Revision::version);
    revisions.insert(revisions.begin(), past.begin(), known);
  }
  space.has_past = true;
}

std::optional<Time> due_of(const Namespace& space) {
  if (space.jobs.empty()) return std::nullopt;
  return space.jobs.front().retry_at.value_or(kDueAtRestart);
}

}  // namespace respool
