#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>

#include "actors/upkeep/subject.h"
#include "events/limits.h"
#include "events/store_calls.h"
#include "graph/run/host.h"
#include "models/chat_client.h"
#include "models/embedder.h"
#include "models/tool_client.h"
#include "models/webhook_client.h"
#include "models/workers/workers.h"
#include "persistence/journal.h"

namespace respool {

/// A tool written in C++. It runs on a worker, where it may block; what it throws goes back to the model.
struct FunctionTool {
  ToolDeclaration declaration;
  /// `idempotency_key` is the same whenever the same call is made again.
  std::function<std::string(const Json& arguments, const std::string& idempotency_key)> call;
};

/// What the HTTP API takes a request of the store to mean where it does not say.
struct StoreDefaults {
  std::optional<Duration> ttl;
  bool refreshes_on_read = true;
  std::optional<std::vector<std::string>> fields;  // that are indexed; none for the whole value
  SearchMode search_mode = SearchMode::hybrid;
};

struct ClusterOptions {
  std::string database;   // PostgreSQL's URL
  std::string advertise;  // where the other nodes reach this one's HTTP server
  /// Called, from any thread, if the node cannot go on until it is opened again, which makes its cache anew.
  std::function<void()> on_outdated = [] {};
};

struct EngineOptions {
  std::optional<std::filesystem::path> data;  // none keeps nothing
  bool resume_work = true;                    // whether runs and jobs that a restart cut off go on
  std::vector<Graph> graphs;                  // besides the built-in ones, which they may replace
  bool has_builtin_graphs = true;
  std::map<std::string, ModelSettings> models;  // "default" serves the nodes that name none
  std::map<std::string, ToolSettings> tools;
  std::map<std::string, FunctionTool> functions;
  WebhookSettings webhooks;
  std::map<std::string, Json> extractors;    // the tasks of profiles and collections, which jobs may name
  std::optional<EmbedderSettings> embedder;  // with none, search is by keyword
  StoreDefaults store;
  std::optional<ThreadLife> thread_life;                      // of new threads that name none
  std::size_t memory_budget_bytes = 128 * kMebibyte;          // for idle threads and namespaces
  std::size_t requests_per_subject = kMaxRequestsPerSubject;  // in progress at once
  std::size_t requests_in_all = kMaxRequestsInFlight;
  std::optional<Duration>
      longest_wait;          // for the cores, past which requests are refused; see Intake::measure
  std::size_t workers = 16;  // OS threads for C++ nodes and function tools
  Duration compact_within = std::chrono::hours(24);  // of a deletion or an expiry
  UserNamespaces user_namespaces;
  /// Takes each call of a node, and answers it or passes it on to `as_usual`. It must not block.
  std::function<void(OutsideCall call, Callback<Answer> done, Perform as_usual)> intercept;
  std::shared_ptr<Workers> python;  // which run a project's graphs; the engine stops them
  /// Gives the journal to use in place of the folder's own, which it may wrap.
  std::function<std::unique_ptr<Journal>(std::unique_ptr<Journal> own)> wrap_journal;
  /// How long an actor leaves its unfinished work after a fault. It doubles while the faults go on.
  Duration pause_after_failure = std::chrono::seconds(1);
  std::optional<ClusterOptions> cluster;  // with one, `data` is only a cache
};

}  // namespace respool
