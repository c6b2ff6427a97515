#pragma once

#include "graph/stream/follower.h"
#include "graph/stream/narrator.h"
#include "persistence/stream_state.h"

namespace respool {

struct PastQuery {
  RunId run;  // none for all
  Topics topics;
  std::uint64_t from = 0;  // the position from which tokens may matter, for a message that is under way
  StreamId after = 0;
  bool needs_context = true;  // those tokens, which a follower that only fell behind has had
  std::uint64_t through = 0;  // a position
};

/// Tells a stretch of a thread's stream again from its log, starting at its snapshot if that is early enough.
/// It blocks.
Result<Past> read_past(const StreamReader<Thread>& log, Narrator& narrator, const PastQuery& query);

}  // namespace respool
