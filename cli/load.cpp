#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/process.h"
#include "cli/simulate_model.h"
#include "cli/target.h"
#include "cli/terminal.h"
#include "events/toml_file.h"
#include "load/checks/charges.h"
#include "load/rate_search.h"
#include "load/results/page.h"
#include "load/results/table.h"
#include "load/simulator/reply.h"
#include "load/simulator/simulator.h"

namespace respool::cli {
namespace {

/// What a throw-away server needs around it: a temporary data folder, and a model that costs nothing.
class Sandbox {
 public:
  ~Sandbox() {
    std::error_code ignored;
    if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
  }

  Result<std::filesystem::path> make_folder() {
    std::string path = std::filesystem::temp_directory_path() / "respool-load-XXXXXX";
    if (!mkdtemp(path.data())) {
      return fail(Code::storage_failed, fmt::format("cannot create {}: {}", path, std::strerror(errno)));
    }
    note(fmt::format("Starting a throw-away server in {}, which is removed afterwards.", path));
    return folder_ = path;
  }

  /// Replaces every model, so that no graph can run up a bill.
  Result<> simulate_models(const SimulatorArguments& arguments, EngineOptions& engine) {
    RESPOOL_TRY(simulator, simulator_options(arguments).and_then(load::Simulator::start));
    engine.models.try_emplace(kDefaultModel);
    for (auto& [name, model] : engine.models) {
      model = {.base_url = simulator->url(),
               .model = std::string(load::kSimulatedModel),
               .concurrency = model.concurrency};
    }
    if (engine.embedder && !engine.embedder->base_url.empty())
      engine.embedder = {.base_url = simulator->url(), .model = std::string(load::kSimulatedModel)};
    simulator_ = std::move(simulator);
    note("Its model is the simulator: the replies are made up, and no real model is called.");
    return {};
  }

 private:
  std::filesystem::path folder_;
  std::unique_ptr<load::Simulator> simulator_;
};

Result<Target> open_target(const LoadArguments& arguments, const load::Scenario& scenario, Sandbox& sandbox) {
  RESPOOL_TRY(options, local_settings(arguments.client, arguments.settings));
  ClientArguments client = arguments.client;
  if (client.url || client.data) return Target::open(client, std::move(options));
  RESPOOL_TRY(folder, sandbox.make_folder());
  client.data = folder;
  if (scenario.is_only_echo()) {
    options.engine.embedder.reset();  // loading it would take CPU time from the first seconds
  } else {
    RESPOOL_CHECK(sandbox.simulate_models(arguments.simulator, options.engine));
  }
  return Target::open(client, std::move(options));
}

Result<load::Scenario> make_scenario(const LoadArguments& arguments) {
  if (!arguments.scenario) return load::read_scenario(Fields(arguments.overrides));
  RESPOOL_TRY(file, read_source_file(*arguments.scenario));
  if (file.json.empty()) return fail(Code::invalid_argument, file.name + ": the scenario is empty");
  if (file.json.is_object()) file.json.update(arguments.overrides);
  return load::read_scenario(
      Fields(file.json, [&](const std::string& pointer) { return file.place(pointer); }));
}

Result<std::vector<load::Conversation>> make_conversations(const LoadArguments& arguments) {
  if (arguments.conversations) return load::read_conversations(*arguments.conversations);
  if (!arguments.recorded) return {};
  const std::string& place = *arguments.recorded;
  const bool is_url = place.find("://") != std::string::npos;
  RESPOOL_TRY(source,
              Target::inspect(is_url ? ClientArguments{.url = place} : ClientArguments{.data = place}));
  return load::recorded_conversations(source.client(), arguments.recorded_threads);
}

Result<> get_consent(const LoadArguments& arguments, http::Client& client, const load::Scenario& scenario) {
  RESPOOL_TRY(services, load::real_services(client, scenario));
  if (services.empty()) return {};
  note(fmt::format(
      "On every turn of this load the server may call {}. That can cost money and have real effects.",
      fmt::join(services, ", ")));
  if (arguments.yes || confirm("Go on?")) return {};
  return fail(Code::cancelled,
              "nothing was played; point the server at `respool simulate-model`, or pass --yes to go on");
}

Result<load::Report> play(const LoadArguments& arguments, http::Client& client,
                          const load::Scenario& scenario, const load::Workload& workload) {
  ProgressLine progress;
  const bool is_thrown_away = !arguments.client.url && !arguments.client.data;
  const load::LoadOptions options{.keeps_data = arguments.keep || arguments.acks || is_thrown_away,
                                  .acks = arguments.acks,
                                  .stop = &catch_interrupt(),
                                  .show_progress = [&](std::string_view line) { progress.show(line); }};
  return scenario.finds_rate ? load::find_highest_rate(client, scenario, workload, options)
                             : load::run_load(client, scenario, workload, options);
}

Result<> write_file(const std::filesystem::path& path, std::string_view text, std::ios::openmode mode) {
  if (std::ofstream(path, mode) << text << std::flush) return {};
  return fail(Code::invalid_argument,
              fmt::format("cannot write {}: {}", path.string(), std::strerror(errno)));
}

Result<> publish(const LoadArguments& arguments, load::Report& report) {
  const ClientArguments& client = arguments.client;
  report.target = client.url.value_or(client.data ? client.data->string() : "a throw-away server");
  print(client.json ? report.to_json() + '\n' : load::to_table(report));
  if (client.json) std::ranges::for_each(report.notes, note);
  if (arguments.html) RESPOOL_CHECK(write_file(*arguments.html, load::to_page(report), std::ios::trunc));
  if (report.failures.empty()) return {};
  return fail(Code::unavailable, fmt::format("{}", fmt::join(report.failures, "; ")));
}

}  // namespace

Result<> play_load(const LoadArguments& arguments) {
  RESPOOL_TRY(scenario, make_scenario(arguments));
  if (scenario.finds_rate && arguments.acks)
    return fail(Code::invalid_argument, "a search plays many loads, so it cannot go with --acks");
  RESPOOL_TRY(conversations, make_conversations(arguments));
  const load::Workload workload{std::move(conversations), scenario.message_bytes};

  Sandbox sandbox;
  RESPOOL_TRY(target, open_target(arguments, scenario, sandbox));
  RESPOOL_CHECK(get_consent(arguments, target.client(), scenario));
  // Find out now, and not after an hour of load, that the report cannot be written.
  if (arguments.html) RESPOOL_CHECK(write_file(*arguments.html, "", std::ios::app));
  RESPOOL_TRY(report, play(arguments, target.client(), scenario, workload));
  return publish(arguments, report);
}

}  // namespace respool::cli
