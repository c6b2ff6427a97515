#include "memory/commands.h"

#include <algorithm>

#include <fmt/format.h>

#include "events/limits.h"
#include "memory/search/indexing.h"

namespace respool {
namespace {

/// A model's vectors have one length within a namespace.
Result<> check_dimensions(const Namespace& space, const WriteItems& command) {
  std::map<std::string_view, std::size_t> lengths;  // by model
  for (const ItemChange& change : command.changes) {
    const Indexing& indexing = change.put.indexing;
    const std::size_t given = dimensions_of(indexing);
    if (given == 0) continue;
    const auto stored = space.dimensions.find(indexing.vector_model);
    const std::size_t first = stored == space.dimensions.end() ? given : stored->second;
    const std::size_t expected = lengths.emplace(indexing.vector_model, first).first->second;
    if (given != expected) return fail(dimension_mismatch(indexing.vector_model, expected, given));
  }
  return {};
}

}  // namespace

Result<> check_item_key(const ItemKey& at) {
  RESPOOL_CHECK(check_labels(at.ns));
  return check_name("an item's key", at.key, kMaxItemKeyBytes);
}

Result<> check_version(const std::string& key, std::uint64_t actual, std::uint64_t expected) {
  if (actual == expected) return {};
  const auto describe = [](std::uint64_t version) {
    return version == 0 ? "absent" : fmt::format("at version {}", version);
  };
  return fail(Code::version_conflict, fmt::format("item \"{}\" is {}, not {}; read it again", key,
                                                  describe(actual), describe(expected)));
}

Result<ItemChange> change_of(const PutItem& put) {
  RESPOOL_CHECK(check_item_key(put.at));
  if (!put.value.is_object() && !put.value.is_null())
    return fail(Code::invalid_argument, "an item's value must be an object");
  if (put.ttl && *put.ttl <= Duration(0))
    return fail(Code::invalid_argument, "an item's time to live must be above zero");
  if (put.ttl_left && !put.ttl) return fail(Code::invalid_argument, R"("ttl_left" needs a "ttl")");
  if (!put.moved_from.empty()) RESPOOL_CHECK(check_name("moved_from", put.moved_from, kMaxIdBytes));
  return ItemChange{{.key = put.at.key,
                     .value = put.value.is_null() ? "" : to_text(put.value),
                     .origin = {.moved_from = put.moved_from},
                     .ttl = put.ttl,
                     .indexing = put.indexing,
                     .ttl_left = put.ttl_left},
                    put.if_version};
}

Result<MemoryEvents> decide(const Namespace& space, const WriteItems& command) {
  MemoryEvents events;
  if (space.version_made_by(command.origin.call)) return events;
  RESPOOL_CHECK(check_dimensions(space, command));
  std::map<std::string_view, std::uint64_t> changed;  // by this command so far
  for (const auto& [put, if_version] : command.changes) {
    std::uint64_t& version = changed.emplace(put.key, space.entry(put.key).version).first->second;
    if (if_version) RESPOOL_CHECK(check_version(put.key, version, *if_version));
    Origin origin = command.origin;
    origin.moved_from = put.origin.moved_from;
    origin.messages = put.origin.messages;
    const std::uint64_t next = space.changes + events.size() + 1;
    if (put.value.empty()) {
      if (std::exchange(version, 0) != 0) events.emplace_back(ItemDeleted{put.key, next, origin});
      continue;
    }
    auto& event = std::get<ItemPut>(events.emplace_back(put));
    event.version = version = next;
    event.origin = std::move(origin);
  }
  return events;
}

Result<MemoryEvents> decide(const Namespace& space, const RefreshItems& command) {
  MemoryEvents events;
  for (const std::string& key : command.keys) {
    if (space.entry(key).ttl) events.emplace_back(ItemRefreshed{key});
  }
  return events;
}

Result<MemoryEvents> decide(const Namespace& space, const EraseItems& command) {
  if (command.is_whole) return MemoryEvents{NamespaceErased()};
  std::set<std::string> tasks = command.tasks;
  for (const QueuedJob& job : space.jobs) {
    if (std::ranges::find(command.jobs, job.id) == command.jobs.end()) tasks.erase(job.task_hash);
  }
  return MemoryEvents{ItemsErased{command.keys, command.jobs, space.changes, {tasks.begin(), tasks.end()}}};
}

MemoryEvents expire_items(const Namespace& space, Time now) {
  MemoryEvents events;
  for (const auto& [at, key] : space.expiries) {
    if (at > now) break;
    events.emplace_back(ItemExpired{key, space.changes + events.size() + 1});
  }
  return events;
}

}  // namespace respool
