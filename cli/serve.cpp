#include <algorithm>
#include <thread>

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/process.h"
#include "cli/project/project.h"
#include "cli/settings.h"
#include "cli/target.h"
#include "cli/terminal.h"

namespace respool::cli {
namespace {

std::string describe_data(const EngineOptions& engine) {
  if (engine.cluster) return "in the cluster's PostgreSQL";
  if (!engine.data) return "none; everything is lost when the server stops";
  return std::filesystem::absolute(*engine.data).lexically_normal().string();
}

std::string describe_model(const EngineOptions& engine) {
  const auto model = engine.models.find(kDefaultModel);
  if (model != engine.models.end()) return model->second.model;
  return fmt::format("none, so graphs that need one will fail; echo works without.\n        {}",
                     kHowToSetModel);
}

std::string describe_search(const EngineOptions& engine) {
  if (!engine.embedder) return "by keyword; an embedder adds meaning (docs/settings.md#the-embedder)";
  const EmbedderSettings& embedder = *engine.embedder;
  if (embedder.is_hosted) return "by meaning, with the project's " + embedder.model;
  const bool is_builtin = embedder.base_url.empty();
  return fmt::format("by keyword and meaning, with {} at {}", is_builtin ? "the model" : embedder.model,
                     is_builtin ? embedder.folder.string() : origin_of(embedder.base_url).value_or(""));
}

std::string describe_hosted(const EngineOptions& engine) {
  if (!engine.python) return "";
  Names graphs;
  for (const auto& item : member(engine.python->description(), "graphs").items())
    graphs.push_back(item.key());
  return fmt::format("\nPython: {}", fmt::join(graphs, ", "));
}

std::string shell_word(std::string_view text) {
  if (text.find_first_of(" \t\n\"'\\$`&|;<>()*?[]{}#~!") == std::string_view::npos) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return word + "'";
}

std::string welcome(const ServiceOptions& options, std::string_view url, std::string_view program) {
  constexpr std::string_view kText = R"(Respool is serving on {url}
Open that address in a browser for the console.
Data:   {data}
Model:  {model}
Search: {search}{hosted}
)";
  constexpr std::string_view kAccess =
      R"(Access: by the project's auth handlers; the console and the command line need RESPOOL_API_KEY
)";
  constexpr std::string_view kExamples = R"(
Try these in another terminal{key_note}:
  {program} chat --url {url} --graph {graph} --thread demo
  curl {url}/threads/demo/runs/wait{key_header} -H 'content-type: application/json' \
    -d '{{"assistant_id": "{graph}", "if_not_exists": "create", "input": {{"messages": [{{"role": "user", "content": "Hello"}}]}}}}'
  {program} history demo --url {url}
  {program} events demo --url {url} --follow
)";
  const bool has_key = !options.api_key.empty();
  const std::string text = std::string(kText).append(options.access.has_handlers ? kAccess : kExamples);
  return fmt::format(fmt::runtime(text), fmt::arg("url", url), fmt::arg("program", shell_word(program)),
                     fmt::arg("data", describe_data(options.engine)),
                     fmt::arg("model", describe_model(options.engine)),
                     fmt::arg("search", describe_search(options.engine)),
                     fmt::arg("hosted", describe_hosted(options.engine)),
                     fmt::arg("graph", options.engine.models.contains(kDefaultModel) ? "chatbot" : "echo"),
                     fmt::arg("key_note", has_key ? ", with RESPOOL_API_KEY set" : ""),
                     fmt::arg("key_header", has_key ? R"( -H "x-api-key: $RESPOOL_API_KEY")" : ""));
}

void begin_log(const ServerSettings& settings) {
  const LogFormat usual = isatty(STDERR_FILENO) == 1 ? LogFormat::text : LogFormat::json;
  format_logs(settings.log_format.value_or(usual), settings.log_level);
  for (const std::string& name : settings.near_settings)
    spdlog::warn("{} is ignored: the name of a setting starts with RESPOOL__, with two underscores", name);
}

Result<> host_project(const ServeArguments& arguments, ServiceOptions& options) {
  if (!arguments.project) return {};
  RESPOOL_TRY(project, read_project(*arguments.project));
  RESPOOL_CHECK(apply_project(project, options));
  for (const std::string& line : project.unhonoured) spdlog::warn("{}", line);
  const std::size_t usual_count = std::clamp(std::thread::hardware_concurrency(), 1U, 4U);
  RESPOOL_TRY(workers, Workers::start({.project = project.folder,
                                       .python = arguments.python,
                                       .count = arguments.workers.value_or(usual_count),
                                       .reloads = arguments.reloads,
                                       .lease = from_seconds(arguments.worker_lease_seconds),
                                       .environment = worker_environment(project)}));
  options.engine.python = std::move(workers);
  return {};
}

void join_cluster(const ServeArguments& arguments, EngineOptions& engine) {
  if (arguments.cluster.empty()) return;
  engine.cluster = {arguments.cluster, arguments.advertise, [] { kill(getpid(), StopSignal::kRestart); }};
}

/// Returns the signal.
Result<int> serve_until_signal(const ServeArguments& arguments, StopSignal& stop,
                               std::optional<std::uint16_t>& port) {
  RESPOOL_TRY(settings, load_server_settings(arguments.settings.config, arguments.settings.graphs));
  begin_log(settings);
  ServiceOptions& options = settings.service;
  options.host = arguments.host.value_or(options.host);
  options.port = port.value_or(options.port);
  if (!arguments.ephemeral)
    options.engine.data = arguments.data.value_or(settings.data.empty() ? kDefaultDataFolder : settings.data);

  options.announces_key = arguments.lease.has_value();
  join_cluster(arguments, options.engine);
  RESPOOL_CHECK(host_project(arguments, options));
  RESPOOL_TRY(service, Service::start(options));
  port = service->port();
  for (const auto& [graph, folder] : options.access.ui_folders) {
    if (!service->engine().graphs().find(graph))
      spdlog::warn("there is a UI bundle for {}, which is no graph", graph);
  }
  print(welcome(options, service->url(), arguments.program));
  spdlog::info(to_text({{"message", "serving"},
                        {"url", service->url()},
                        {"version", RESPOOL_VERSION},
                        {"memory_limit_mb", settings.memory_limit_bytes / kMebibyte}}));

  // Ctrl-C is someone who waits, and a server whose lease has ended has nobody left to finish for.
  const int received = stop.wait();
  spdlog::info("stopping");
  if (received == SIGTERM && !arguments.lease) service->drain(settings.drain);
  return received;
}

}  // namespace

Result<> serve(const ServeArguments& arguments) {
  StopSignal stop;
  if (arguments.lease) RESPOOL_CHECK(stop_when_unlocked(*arguments.lease));
  std::optional<std::uint16_t> port = arguments.port;
  while (true) {
    RESPOOL_TRY(received, serve_until_signal(arguments, stop, port));
    if (received != StopSignal::kRestart) return {};
  }
}

}  // namespace respool::cli
