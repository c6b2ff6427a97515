#pragma once

#include <atomic>
#include <memory>

#include "actors/admission.h"
#include "actors/lane.h"
#include "actors/letter.h"

namespace respool {

struct Services;

struct Residency {
  std::atomic<std::size_t> actors = 0;
  std::atomic<std::size_t> bytes = 0;
};

/// The handle of the gateway actor, and the owner of the actor system. Every command and every piece of
/// work for a bounded resource passes through it. Any thread may call it, also after `stop`.
class Gateway {
 public:
  explicit Gateway(Services& services);
  ~Gateway();

  using Streams = std::function<bool(const StreamKey&)>;

  /// Begins to wake the streams that are due, first those of `taken_over` whose work was cut off.
  void start_waking(Streams taken_over);
  /// Refuses the letter at once, or admits it and routes it.
  void deliver(LetterPtr letter);
  /// In its turn finds or spawns its stream's actor, or passes it on to the node that serves the stream.
  void route(LetterPtr letter);
  /// Those that have a run or a job under way.
  void find_working(Callback<std::vector<StreamKey>> done);
  /// Has the actors of streams that this node no longer serves drop their state.
  void send_off(Streams leaving, Callback<> done);
  /// Stops the stream's actor now, if it is idle.
  void dismiss(StreamKey stream);
  /// Starts `work` when its lane has a place and its share has the turn.
  void submit(Work work);
  /// Stops every actor. What they had not finished is in the log, and goes on after the next start.
  void stop();

  Admission& admission() { return admission_; }

 private:
  struct System;
  Admission admission_;
  std::unique_ptr<System> system_;
};

}  // namespace respool
