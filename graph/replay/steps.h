#pragma once

#include <limits>

#include "events/recording.h"

// A recording as a person reads it. Nothing here needs a graph; docs/replay.md shows the shapes.
namespace respool {

struct StepQuery {
  RunId run;  // none for the whole thread
  std::size_t offset = 0;
  std::size_t limit = 100;
  /// How many messages of each prompt to give, from its end.
  std::size_t max_messages = std::numeric_limits<std::size_t>::max();
};

/// Steps in the order that they were taken, with each task's calls, and the runs that they belong to.
Result<std::string> describe_steps(const Recording& recording, const StepQuery& query);

/// How the state at `to`, by default the latest checkpoint, differs from that at `from`.
Result<std::string> describe_changes(const Recording& recording, const CheckpointId& from,
                                     const CheckpointId& to);

}  // namespace respool
