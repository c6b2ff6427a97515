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

  /// Begins to wake the streams that are due, those that a restart cut off first.
  void start_waking();
  /// Refuses the letter at once, or admits it, and in its turn finds or spawns its stream's actor.
  void deliver(LetterPtr letter);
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
