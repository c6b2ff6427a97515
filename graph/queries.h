#pragma once

#include "graph/commands.h"

// What can be asked of a thread without changing it. `needs_past` says whether a thread that was loaded
// from its snapshot must first be read from its start.
namespace respool {

struct GetThread {
  using Reply = JsonText;
  bool with_values = true;
};

/// Whether the thread's values contain `pattern`.
struct HasValues {
  using Reply = bool;
  Json pattern;
};

/// The user for whom a run that names none would work. Empty if there is none, or no thread.
struct GetSubject {
  using Reply = std::string;
};

struct GetState {
  using Reply = JsonText;
  CheckpointRef at;  // by default the latest
  bool subgraphs = false;
};

/// Checkpoints of one namespace, newest first.
struct GetHistory {
  using Reply = JsonText;
  CheckpointRef at;     // with an id, that checkpoint alone
  CheckpointId before;  // exclusive
  Json metadata;        // null, or what a checkpoint's metadata must contain
  std::size_t limit = 10;
};

/// Every checkpoint of the root graph, oldest first, with its parent and without its values.
struct GetTree {
  using Reply = JsonText;
};

/// A checkpoint of the root graph, and how it differs from another.
struct InspectCheckpoint {
  using Reply = JsonText;
  CheckpointId id;
  CheckpointId from;       // by default its parent
  std::size_t tail = 100;  // how many elements of each list to give, from its end
};

/// What a task recorded of one of its calls.
struct GetEffect {
  using Reply = Effect;
  CheckpointRef at;
  TaskId task;
  EffectKey key;
};

struct GetRun {
  using Reply = JsonText;
  RunId run;
};

/// Newest first.
struct ListRuns {
  using Reply = JsonText;
  std::optional<RunStatus> status;
  std::size_t offset = 0;
  std::size_t limit = 10;
};

Result<JsonText> look_up(const Thread& thread, const GetThread& query, const Setting& setting);
Result<bool> look_up(const Thread& thread, const HasValues& query, const Setting& setting);
Result<std::string> look_up(const Thread& thread, const GetSubject& query, const Setting& setting);
Result<JsonText> look_up(const Thread& thread, const GetState& query, const Setting& setting);
Result<JsonText> look_up(const Thread& thread, const GetHistory& query, const Setting& setting);
Result<JsonText> look_up(const Thread& thread, const GetTree& query, const Setting& setting);
Result<JsonText> look_up(const Thread& thread, const InspectCheckpoint& query, const Setting& setting);
Result<Effect> look_up(const Thread& thread, const GetEffect& query, const Setting& setting);
Result<JsonText> look_up(const Thread& thread, const GetRun& query, const Setting& setting);
Result<JsonText> look_up(const Thread& thread, const ListRuns& query, const Setting& setting);

/// How `run` stands, with the values at the last checkpoint that it reached.
RunResult result_of(const Thread& thread, const Run& run, const GraphSet& graphs);

bool needs_past(const Thread& thread, const StartRun& command);
inline bool needs_past(const Thread& thread, const CancelRun& command) {
  return command.rolls_back || !thread.find(command.run);
}
inline bool needs_past(const Thread& /*thread*/, const CancelRuns& command) { return command.rolls_back; }
inline bool needs_past(const Thread& thread, const Follow& command) {
  return command.run && !thread.find(command.run);
}

template <class Command>
bool needs_past(const Thread& thread, const Command& command) {
  if constexpr (std::is_same_v<Command, GetHistory> || std::is_same_v<Command, ListRuns> ||
                std::is_same_v<Command, GetTree> || std::is_same_v<Command, InspectCheckpoint>) {
    return true;
  } else if constexpr (requires { command.at; }) {
    return (command.at.id || !command.at.ns.empty()) && !thread.find(command.at.ns, command.at.id);
  } else if constexpr (requires { command.run; }) {
    return !thread.find(command.run);
  } else {
    return false;
  }
}

}  // namespace respool
