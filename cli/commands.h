#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "events/json.h"

// Each subcommand with its arguments. cli/options/ fills these in, so that the rest needs no CLI11.
namespace respool::cli {

inline constexpr const char* kDefaultDataFolder = "./respool-data";

/// The name under which the default chat model is kept.
inline constexpr const char* kDefaultModel = "default";

struct SettingsArguments {
  std::optional<std::filesystem::path> config;
  std::optional<std::filesystem::path> graphs;
};

/// What every client of the HTTP API takes. At most one of `url` and `data` is set.
struct ClientArguments {
  std::optional<std::string> url;
  std::optional<std::filesystem::path> data;
  bool json = false;
  double timeout_seconds = 900;  // of silence
  std::string space;             // to act in, and
  std::string as_user;           // whose own space in it
};

struct ServeArguments {
  std::string program;  // as it was invoked, for commands to copy
  SettingsArguments settings;
  std::optional<std::filesystem::path> data;
  bool ephemeral = false;
  std::optional<std::filesystem::path> lease;
  std::optional<std::string> host;
  std::optional<std::uint16_t> port;
  std::optional<std::filesystem::path> project;
  std::string python;
  std::optional<std::size_t> workers;
  double worker_lease_seconds = 30;
  bool reloads = false;
  std::string cluster;  // PostgreSQL's URL
  std::string advertise;
};
Result<> serve(const ServeArguments& arguments);

struct DemoArguments {
  std::uint16_t port = 8123;
};
Result<> demo(const DemoArguments& arguments);

struct ChatArguments {
  ClientArguments client;
  SettingsArguments settings;
  std::string graph;   // empty to choose by whether a model is set
  std::string thread;  // empty for a new one
  std::string user = "me";
};
Result<> chat(const ChatArguments& arguments);

struct EventsArguments {
  ClientArguments client;
  std::string thread;
  std::string memory_namespace;
  std::optional<std::uint64_t> after;
  bool follow = false;
};
Result<> events(const EventsArguments& arguments);

struct StoreArguments {
  ClientArguments client;
  SettingsArguments settings;  // for the embedder
  std::string labels;          // joined by dots
  std::string key;
  std::string value;  // JSON, or "-" for standard input
  std::string query;
  std::optional<std::string> filter;  // JSON
  std::optional<std::string> as_of;
  std::optional<std::string> field;
  std::optional<double> ttl_minutes;
  std::optional<std::uint64_t> if_version;
  std::vector<std::string> index;
  bool no_index = false;
  std::size_t limit = 10;
};
Result<> store_put(const StoreArguments& arguments);
Result<> store_get(const StoreArguments& arguments);
Result<> store_delete(const StoreArguments& arguments);
Result<> store_search(const StoreArguments& arguments);
Result<> store_history(const StoreArguments& arguments);

struct ExtractArguments {
  ClientArguments client;
  SettingsArguments settings;
  std::string text;  // or "-" for standard input
  std::optional<std::filesystem::path> messages;
  std::vector<std::string> schemas;  // files
  std::optional<std::string> extractor;
  std::optional<std::filesystem::path> existing;
  std::optional<std::string> labels;  // none to store nothing
  std::optional<std::string> key;
  std::optional<std::string> instructions;
  std::optional<std::string> model;
  bool inserts = false;
  bool deletes = false;
  bool background = false;
};
Result<> extract(const ExtractArguments& arguments);

struct JobsArguments {
  ClientArguments client;
  SettingsArguments settings;  // for the model of a retry
  std::string id;
  std::string labels;
  std::optional<std::string> status;
  std::size_t limit = 30;
};
Result<> jobs_list(const JobsArguments& arguments);
Result<> jobs_show(const JobsArguments& arguments);
Result<> jobs_retry(const JobsArguments& arguments);
Result<> jobs_undo(const JobsArguments& arguments);

struct KeysArguments {
  ClientArguments client;
  std::string name;
  std::string role = "service";
  std::string id;
};
Result<> keys_create(const KeysArguments& arguments);
Result<> keys_list(const KeysArguments& arguments);
Result<> keys_revoke(const KeysArguments& arguments);

struct CheckGraphsArguments {
  std::vector<std::string> paths;  // files and folders
};
Result<> check_graphs(const CheckGraphsArguments& arguments);

struct DrawGraphArguments {
  std::string graph;  // a file, or a built-in graph's name
};
Result<> draw_graph(const DrawGraphArguments& arguments);

struct SimulatorArguments {
  unsigned latency_ms = 0;
  unsigned tokens_per_second = 0;
  std::size_t reply_tokens = 20;
  double error_rate = 0;
  double tool_rate = 0;
  std::optional<std::filesystem::path> replies;
};

struct LoadArguments {
  ClientArguments client;
  SettingsArguments settings;
  SimulatorArguments simulator;
  std::optional<std::filesystem::path> scenario;
  Json overrides = Json::object();  // members of a scenario that options give
  std::optional<std::filesystem::path> conversations;
  std::optional<std::string> recorded;  // a URL or a data folder
  std::size_t recorded_threads = 100;
  std::optional<std::filesystem::path> acks;
  std::optional<std::filesystem::path> html;
  bool keep = false;
  bool yes = false;
};
Result<> play_load(const LoadArguments& arguments);

struct SimulateModelArguments {
  std::string host = "127.0.0.1";
  std::uint16_t port = 8124;
  SimulatorArguments simulator;
};
Result<> simulate_model(const SimulateModelArguments& arguments);

}  // namespace respool::cli
