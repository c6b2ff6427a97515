#pragma once

#include "cli/commands.h"
#include "events/json.h"

// `respool memory`, and the part of `respool import` that takes Mem0's memories.
namespace respool::cli {

struct MemoryArguments {
  ClientArguments client;
  SettingsArguments settings;  // for the model and the embedder
  std::optional<std::string> user;
  std::optional<std::string> agent;
  std::optional<std::string> app;
  std::optional<std::string> run;
  std::string id;    // of a memory or an event
  std::string text;  // or "-" for standard input
  std::optional<std::string> time;
  bool verbatim = false;
  bool graph = false;
  bool all = false;
  std::size_t limit = 10;
};
Result<> memory_add(const MemoryArguments& arguments);
Result<> memory_search(const MemoryArguments& arguments);
Result<> memory_list(const MemoryArguments& arguments);
Result<> memory_update(const MemoryArguments& arguments);
Result<> memory_delete(const MemoryArguments& arguments);
Result<> memory_history(const MemoryArguments& arguments);
Result<> memory_undo(const MemoryArguments& arguments);

/// Stores the memories in a file's text: what Mem0's get_all returns, or several of those or of its memories,
/// one a line.
Result<> import_memories(const ClientArguments& client, std::string_view text);

}  // namespace respool::cli
