#pragma once

#include <vector>

#include "events/stream.h"
#include "events/thread_events.h"

namespace respool {

using RecordedEvent = Timed<ThreadEvent>;

/// All that happened on one thread, oldest first. Each of its store calls holds its `items`, so reading,
/// replaying and exporting it need nothing else.
struct Recording {
  ThreadId thread;
  std::vector<RecordedEvent> events;
  bool is_foreign = false;  // it came from an export, so the memory that it read is not in the local store
};

}  // namespace respool
