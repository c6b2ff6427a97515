#pragma once

#include "events/recording.h"
#include "graph/graph_set.h"
#include "graph/replay/run_check.h"

namespace respool {

/// What a run was given and the log never holds.
struct PrivateValues {
  Json context;
  Json secrets;  // merged into the recorded `configurable`
};

struct ReplayOptions {
  std::set<RunId> runs;  // none for all
  std::string graph;     // in place of the one that each run names
  /// For the runs that had some. Without them those runs are reported, and left out.
  std::optional<PrivateValues> private_values;
  bool goes_on = false;  // after the first difference
};

/// Runs today's graphs on a recording. Models, tools, the store and the clock answer from the record, so it
/// calls nothing and writes nothing. Each node runs on the caller's thread, once for each time that its task
/// ended, where a debugger can follow it.
class Replay {
 public:
  /// `recording` and `graphs` must outlive it. A tool that `tools` lacks is declared as it was then.
  Replay(const Recording& recording, const GraphSet& graphs, ReplayOptions options = {},
         ToolCatalog tools = {});
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;

  /// Replays up to the end of the next step. False when there was none left.
  bool step();
  /// Replays all that is left. Fails if there was no such run as the options name.
  Result<ReplayReport> finish();

  /// As it stood after the last step.
  const Thread& thread() const { return thread_; }
  const ReplayReport& report() const { return report_; }

 private:
  /// Returns whether the event ends a step that was checked.
  bool take(const RecordedEvent& recorded);
  void begin(const RunSpec& run);
  bool is_selected(const RunId& run) const { return options_.runs.empty() || options_.runs.contains(run); }

  const Recording& recording_;
  const GraphSet& graphs_;
  ReplayOptions options_;
  ToolCatalog tools_;
  Thread thread_;
  ReplayReport report_;
  std::optional<RunCheck> check_;
  std::size_t taken_ = 0;
  bool has_difference_ = false;
};

/// `tools`, and those that the recording's prompts offered besides.
ToolCatalog with_recorded_tools(ToolCatalog tools, const Recording& recording);

/// The run's `configurable`, with its secrets put back.
Json configurable_with(const RunSpec& run, const PrivateValues& values);

/// Says that `run` cannot be replayed or forked without its private values.
std::string context_request(const RunSpec& run);

/// The thread after all of its events.
Thread thread_after(const Recording& recording);

}  // namespace respool
