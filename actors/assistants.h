#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "events/stream.h"
#include "graph/commands.h"

namespace respool {

struct Services;

/// Holds the assistants that all of a tenant's users share. No request can address it.
std::string assistants_space(std::string_view tenant);

struct AssistantAddress {
  std::string id;     // or a graph's name, for its default assistant
  std::string space;  // one that holds nothing else
  ClearancePtr clearance;
};

/// Graphs with stored configuration. An assistant is JSON in the Agent Server's shape, kept as an item of
/// long-term memory whose history is its versions. Every graph has a default one, which is stored only once
/// it has been changed. Any thread may call it, and `done` runs on any thread.
class Assistants {
 public:
  explicit Assistants(Services& services) : services_(services) {}

  void get(const AssistantAddress& address, Callback<Json> done);
  void list(const std::string& space, Callback<std::vector<Json>> done);
  /// Newest first.
  void versions(const AssistantAddress& address, Callback<std::vector<Json>> done);

  /// `fields` are "graph_id", "name", "description", "config", "context" and "metadata".
  void create(const AssistantAddress& address, Json fields, bool may_exist, Callback<Json> done);
  /// Makes a new version, in which `fields` replace their namesakes, and "metadata" is merged.
  void update(const AssistantAddress& address, Json fields, Callback<Json> done);
  void set_latest(const AssistantAddress& address, std::int64_t version, Callback<Json> done);
  /// A default assistant goes back to how it began. Replies with the assistant as it was.
  void remove(const AssistantAddress& address, Callback<Json> done);

  /// Fills in `run` from the assistant that it names, if it names a space of them, and delivers it.
  void start_run(StreamKey thread, StartRun run, Callback<RunResult> done);
  /// For when one has changed.
  void forget_all();

 private:
  struct Standing;
  /// From how the assistant stands to how it is to stand; null deletes it.
  using Revision = std::function<Result<Json>(const Standing&)>;
  using Remembered = std::shared_ptr<const Json>;  // null if nothing is stored

  std::string id_of(const std::string& name) const;
  Json default_for(const std::string& id) const;
  void read(const AssistantAddress& address, bool with_versions, Callback<Standing> done);
  void revise(const AssistantAddress& address, bool with_versions, const Revision& revision,
              const Callback<Json>& done);
  void recall(const AssistantAddress& address, Callback<Remembered> done);

  Services& services_;
  // Runs must not wait for the rows of long-term memory to catch up, so what they have looked up is kept.
  std::mutex mutex_;
  std::unordered_map<std::string, Remembered> remembered_;
  std::size_t remembered_bytes_ = 0;
  std::uint64_t generation_ = 0;  // rises at each change
};

}  // namespace respool
