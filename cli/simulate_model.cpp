#include "cli/simulate_model.h"

#include <fmt/core.h>

#include "cli/process.h"
#include "cli/terminal.h"
#include "load/simulator/reply.h"

namespace respool::cli {

Result<load::SimulatorOptions> simulator_options(const SimulatorArguments& arguments) {
  RESPOOL_TRY(script, arguments.replies ? load::read_reply_script(*arguments.replies) : load::ReplyScript());
  return load::SimulatorOptions{.latency = std::chrono::milliseconds(arguments.latency_ms),
                                .tokens_per_second = arguments.tokens_per_second,
                                .error_rate = arguments.error_rate,
                                .replies = {arguments.reply_tokens, arguments.tool_rate, std::move(script)}};
}

Result<> simulate_model(const SimulateModelArguments& arguments) {
  StopSignal stop;
  RESPOOL_TRY(options, simulator_options(arguments.simulator));
  options.host = arguments.host;
  options.port = arguments.port;
  RESPOOL_TRY(simulator, load::Simulator::start(std::move(options)));
  print(
      fmt::format("Simulated model is serving on {0}\n"
                  "Its replies are made up. To point a server at it:\n"
                  "  export OPENAI_BASE_URL={0} RESPOOL_MODEL={1}\n",
                  simulator->url(), load::kSimulatedModel));
  stop.wait();
  return {};
}

}  // namespace respool::cli
