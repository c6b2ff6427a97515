#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/process.h"
#include "cli/terminal.h"
#include "load/simulated_reply.h"
#include "load/simulator.h"

namespace respool::cli {

Result<> simulate_model(const SimulateModelArguments& arguments) {
  StopSignal stop;
  const std::chrono::milliseconds latency(arguments.pace.latency_ms);
  RESPOOL_TRY(simulator, load::Simulator::start({arguments.port, latency, arguments.pace.tokens_per_second}));
  print(
      fmt::format("Simulated model is serving on {0}\n"
                  "Its replies are made up. To point a server at it:\n"
                  "  export OPENAI_BASE_URL={0} RESPOOL_MODEL={1}\n",
                  simulator->url(), load::kSimulatedModel));
  stop.wait();
  return {};
}

}  // namespace respool::cli
