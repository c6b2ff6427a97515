#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/process.h"
#include "cli/simulate_model.h"
#include "cli/target.h"
#include "cli/terminal.h"
#include "load/generator.h"
#include "load/simulator/reply.h"
#include "load/simulator/simulator.h"

namespace respool::cli {
namespace {

constexpr std::size_t kDefaultUsers = 64;
constexpr std::size_t kDefaultTurns = 200;
constexpr std::size_t kDefaultTurnsPerThread = 10;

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
    simulator_ = std::move(simulator);
    note("Its model is the simulator: the replies are made up, and no real model is called.");
    return {};
  }

 private:
  std::filesystem::path folder_;
  std::unique_ptr<load::Simulator> simulator_;
};

Result<Target> open_target(const LoadArguments& arguments, Sandbox& sandbox) {
  RESPOOL_TRY(options, local_settings(arguments.client, arguments.settings));
  if (arguments.client.url || arguments.client.data)
    return Target::open(arguments.client, std::move(options));
  RESPOOL_TRY(folder, sandbox.make_folder());
  options.engine.embedder.reset();  // a service would charge for the made-up text
  if (arguments.graph != "echo") RESPOOL_CHECK(sandbox.simulate_models(arguments.simulator, options.engine));
  return Target::open({.data = folder}, std::move(options));
}

Result<load::Workload> make_workload(const LoadArguments& arguments) {
  if (!arguments.conversations) {
    return load::generated_workload(arguments.users.value_or(kDefaultUsers),
                                    arguments.turns.value_or(kDefaultTurns), arguments.message_bytes);
  }
  RESPOOL_TRY(workload, load::read_conversations(*arguments.conversations));
  for (std::size_t& turns : workload.turns) turns = std::min(turns, arguments.turns.value_or(turns));
  return std::move(workload);
}

load::LoadOptions make_options(const LoadArguments& arguments) {
  const std::size_t usual_turns_per_thread =
      arguments.conversations ? load::kUnlimited : kDefaultTurnsPerThread;
  return {.concurrency = arguments.users.value_or(load::kUnlimited),
          .turns_per_thread = arguments.turns_per_thread.value_or(usual_turns_per_thread),
          .graph = arguments.graph,
          .stream_mode = arguments.stream_mode,
          .acks = arguments.acks};
}

}  // namespace

Result<> play_load(const LoadArguments& arguments) {
  RESPOOL_TRY(workload, make_workload(arguments));
  load::LoadOptions options = make_options(arguments);
  options.stop = &catch_interrupt();

  Sandbox sandbox;
  RESPOOL_TRY(target, open_target(arguments, sandbox));
  RESPOOL_TRY(report, load::run_load(target.client(), workload, options));
  print(arguments.client.json ? report.to_json() + '\n' : report.to_table());

  if (report.lost > 0)
    return fail(Code::corrupt_data, fmt::format("{} acknowledged turns were lost", report.lost));
  if (report.errors > 0) {
    return fail(Code::unavailable,
                fmt::format("{} requests failed; the first: {}", report.errors, report.first_error));
  }
  if (*options.stop) return fail(Code::cancelled, "interrupted before every turn was played");
  return {};
}

}  // namespace respool::cli
