#pragma once

#include "gateway/exchange.h"

namespace respool {

/// The body that every route that makes a run takes.
struct RunRequest {
  StartRun command;
  bool cancels_on_disconnect = false;
  bool keeps_thread = false;  // of a run that was given none
};

/// Reads the body, and moves the input out of it. A run whose path names no thread gets one of its own, with
/// the run's id, and that becomes the exchange's.
Result<RunRequest> read_run(Exchange& exchange);

/// Cancels a run of the exchange's thread, for when its client has gone.
std::function<void(const RunId&)> run_canceller(const Exchange& exchange);

/// Refuses what is not a list of at most kMaxBatchRuns.
Result<> check_batch(const Json& bodies);
/// The JavaScript SDK sends a batch's fields under their names in its own style.
Json in_snake_case(Json body);

/// The space of the assistants that `caller` sees.
inline std::string assistants_of(const Caller& caller) { return assistants_space(caller.tenant); }

/// Lets `command` name any of the caller's assistants.
inline void act_for(const Exchange& exchange, StartRun& command) {
  command.assistants = assistants_of(exchange.caller);
}

}  // namespace respool
