#pragma once

#include "events/json.h"
#include "memory/namespace.h"

// What can be asked of a namespace. Each `decide` returns events or an error and does no I/O.
namespace respool {

struct PutItem {
  using Reply = void;
  std::string key;
  Json value;  // an object
};

/// Succeeds also if there is no such item.
struct DeleteItem {
  using Reply = void;
  std::string key;
};

struct GetItem {
  using Reply = Revision;
  std::string key;
  std::optional<std::uint64_t> version;  // by default the latest
};

/// Queues a job unless it is known, and replies when it has ended.
struct RunJob {
  using Reply = void;
  JobSpec job;
};

Result<MemoryEvents> decide(const Namespace& space, const PutItem& command);
Result<MemoryEvents> decide(const Namespace& space, const DeleteItem& command);
Result<MemoryEvents> decide(const Namespace& space, const RunJob& command);
Result<Revision> look_up(const Namespace& space, const GetItem& query);

template <class Command>
bool needs_past(const Namespace& space, const Command& command) {
  if constexpr (std::is_same_v<Command, GetItem>) {
    return command.version && !space.revision(command.key, *command.version);
  } else {
    return false;
  }
}

}  // namespace respool
