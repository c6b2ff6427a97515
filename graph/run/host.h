#pragma once

#include <functional>
#include <stop_token>

#include "graph/attempt.h"
#include "graph/stream/moment.h"

namespace respool {

using Step = std::function<void()>;

/// Runs a step where the thread's state may be touched. Any thread may call it, at any time.
using Inbox = std::function<void(Step)>;

/// A call on its way out.
struct OutsideCall {
  std::shared_ptr<const RunContext> run;
  TaskRef task;
  std::string node;
  EffectKey key;
  Request request;
  std::string id;  // the same each time that this call is made, so that its receiver can tell a repeat
  Blob recorded;   // of an earlier read, whose values are wanted again
  std::stop_token cancellation;
  std::function<void(Json chunk)> on_chunk;  // optional, for a model's answer
};

struct Answer {
  Blob recorded;  // none gives a Permission
  Blob value;     // of a read, whose record says only which versions it saw
};

/// Where a run sends what only its stream has a use for. All else is derived from what it commits.
class Outlet {
 public:
  virtual ~Outlet() = default;

  /// Whether the run was asked to stream `topic`, or someone is following it.
  virtual bool wants(Topic topic) const = 0;
  /// Takes the chunks of the answer that `head` names, from any thread, until `cancellation`.
  virtual std::function<void(Json)> token_sink(TokensStreamed head, std::stop_token cancellation) = 0;
  virtual void write_custom(const TaskRef& task, const Blob& data, const Mask& mask) = 0;
};

using Perform = std::function<void(OutsideCall, Callback<Answer>)>;

/// All that running a graph needs from around it, so that graph/ does no I/O and knows no actor. Except
/// where noted, steps run one at a time, where the thread's state may be touched.
class RunHost {
 public:
  virtual ~RunHost() = default;

  virtual const Thread& thread() const = 0;
  virtual Stamp& stamp() = 0;
  /// Applies `event` at once; it reaches the disk later.
  virtual void commit(ThreadEvent event) = 0;

  /// After the current step, and as soon as the disk is keeping up.
  virtual void soon(Step step) = 0;
  /// When all that has been committed is on disk, which may be now.
  virtual void once_durable(Step step) = 0;
  virtual void at(Time time, Step step) = 0;
  virtual Inbox inbox() = 0;

  /// Runs `work` on another thread, which it may block.
  virtual void on_worker(const RunContext& run, Step work) = 0;
  /// `done` runs on any thread.
  virtual void perform(OutsideCall call, Callback<Answer> done) = 0;
};

}  // namespace respool
