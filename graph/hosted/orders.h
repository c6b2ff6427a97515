#pragma once

#include "events/stream.h"
#include "graph/queries.h"
#include "graph/stream/moment.h"

// What a Python worker is told to do with a thread. respool/hosting/ reads these objects by their names.
namespace respool {

/// Input and commands are logged as they came, since only the graph's code can judge them.
Result<Writes> as_given(const Json& values);
Result<TaskResult> as_given(const Json& update, const Destinations& go_to);

/// The events with which a run of a hosted graph begins at `base`, which may be null. LangGraph drops an
/// answer that no question waits for, so that is refused here.
Result<ThreadEvents> open_hosted_run(const Thread& thread, const Checkpoint* base, const RunSpec& run);

/// The order to take `run` to its end from where the log has it. Whatever an earlier attempt has saved of its
/// input, answers and update is left out, so that none is applied twice.
JsonText run_order(const Thread& thread, const RunSpec& run, const RunContext& context, Topics topics);

/// Names the thread, its graph and the checkpoint `at`, for an order that is not a run.
Json thread_order(const Thread& thread, const StreamKey& stream, const std::string& graph,
                  const CheckpointRef& at);
Json supersteps_json(const std::vector<Superstep>& supersteps);

}  // namespace respool
