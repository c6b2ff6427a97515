#pragma once

#include <map>

#include "graph/graph_set.h"
#include "graph/stream/moment.h"
#include "graph/thread.h"

namespace respool {

/// Derives moments from a thread's events. They are a function of the event and the thread just after it, so
/// they are the same, under the same ids, live and when the log is read again.
class Narrator {
 public:
  Narrator(ThreadId thread, const GraphSet& graphs) : thread_id_(std::move(thread)), graphs_(graphs) {}

  /// The moments of `event`, which has just been applied to `thread`, that are about `topics`.
  Moments tell(const Thread& thread, const ThreadEvent& event, Topics topics);
  /// What the tokens of a model's answer share. Its `pieces` are not read.
  std::shared_ptr<const Scene> scene_of(const Thread& thread, const TokensStreamed& tokens);

  /// The first moment of a run's own stream.
  MomentPtr opening_of(const Run& run);
  /// A last one, for a run that has ended and whose events the log no longer has.
  MomentPtr closing_of(const Thread& thread, const Run& run);

 private:
  class Telling;

  std::shared_ptr<const RunLabel> label_of(const Run& run);
  /// Null if there is none.
  const Task* find_task(const Checkpoint& checkpoint, const TaskId& id);

  ThreadId thread_id_;
  const GraphSet& graphs_;
  // Caches
  std::shared_ptr<const RunLabel> label_;
  std::map<TaskId, std::size_t> task_places_;
};

MomentPtr token_moment(std::uint64_t position, Time time, std::shared_ptr<const Scene> scene,
                       std::string piece);

}  // namespace respool
