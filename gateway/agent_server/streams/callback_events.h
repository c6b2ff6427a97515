#pragma once

#include <set>
#include <string>
#include <vector>

#include "graph/stream/moment.h"

namespace respool {

/// Tells a run's moments as LangChain's `astream_events` would, for the `events` stream mode.
class CallbackEvents {
 public:
  /// Up to two for each moment, which must come in order.
  std::vector<Json> of(const StreamMoment& moment);

 private:
  std::vector<Json> of_model(const StreamMoment& moment);

  std::set<std::string> streaming_;  // the ids of the messages that have begun and not ended
};

}  // namespace respool
