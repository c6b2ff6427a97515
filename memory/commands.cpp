#include "memory/commands.h"

#include <algorithm>

#include <fmt/format.h>

#include "events/limits.h"
#include "events/value.h"

namespace respool {
namespace {

Result<> check_key(std::string_view key) { return check_name("an item's key", key, kMaxItemKeyBytes); }

}  // namespace

Result<MemoryEvents> decide(const Namespace& /*space*/, const PutItem& command) {
  RESPOOL_CHECK(check_key(command.key));
  if (!command.value.is_object()) return fail(Code::invalid_argument, "an item's value must be an object");
  return MemoryEvents{ItemPut{command.key, blob_of(command.value)}};
}

Result<MemoryEvents> decide(const Namespace& space, const DeleteItem& command) {
  if (!space.latest(command.key).value) return MemoryEvents();
  return MemoryEvents{ItemDeleted{command.key}};
}

Result<MemoryEvents> decide(const Namespace& space, const RunJob& command) {
  RESPOOL_CHECK(check_key(command.job.key));
  const JobId& id = command.job.origin.job;
  if (space.is_queued(id) || std::ranges::find(space.done, id) != space.done.end()) return MemoryEvents();
  if (space.jobs.size() >= kMaxJobsPerNamespace) {
    return fail(Code::overloaded,
                fmt::format("the namespace already has {} jobs waiting", kMaxJobsPerNamespace));
  }
  return MemoryEvents{JobQueued{command.job}};
}

Result<Revision> look_up(const Namespace& space, const GetItem& query) {
  if (!query.version) return space.latest(query.key);
  if (auto revision = space.revision(query.key, *query.version)) return std::move(*revision);
  return fail(Code::not_found, fmt::format("item \"{}\" has no version {}", query.key, *query.version));
}

}  // namespace respool
