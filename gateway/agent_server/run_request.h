#pragma once

#include "graph/commands.h"

namespace respool {

/// The body that every route that makes a run takes.
struct RunRequest {
  StartRun command;
  bool cancels_on_disconnect = false;
  bool keeps_thread = false;      // of a run that was given none
  bool wants_tuples = false;      // stream mode "messages-tuple"
  bool wants_cumulative = false;  // stream mode "messages"
};

/// Moves the input out of `body`.
Result<RunRequest> read_run_request(Json& body);

}  // namespace respool
