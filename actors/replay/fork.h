#pragma once

#include <limits>
#include <stop_token>

#include "graph/commands.h"
#include "graph/replay/replay.h"

namespace respool {

struct Services;

struct ForkOptions {
  CheckpointId from;  // of the root graph
  RunId run;          // in place of `from`: where that run began
  std::string graph;  // in place of the one that ran there
  std::string model;  // for the nodes' calls: a name in the settings, or else a model of the default service
  Json update;        // goes through the reducers before the step is taken
  Json resume;        // answers the question that was asked there
  Names allowed;      // the tools, and the nodes with a `once`, that may really act
  std::optional<PrivateValues> private_values;
  std::size_t max_messages = std::numeric_limits<std::size_t>::max();  // see StepQuery
};

/// Goes on from a checkpoint with real model calls, until the run ends or pauses, and describes what it did.
/// It runs in an engine of its own that keeps nothing, so it cannot change a thread or a memory. Blocks.
Result<JsonText> run_fork(Services& services, const std::string& space, const Recording& recording,
                          const ForkOptions& options, const std::stop_token& cancellation);

}  // namespace respool
