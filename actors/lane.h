#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "actors/fair_queue.h"

namespace respool {

enum class Priority : std::uint8_t { chat, extraction };

/// A place in a lane, given back when the last copy is destroyed.
using Slot = std::shared_ptr<void>;

struct Work {
  std::string lane;
  std::size_t capacity = 1;  // of the lane
  std::string share;         // see share_of
  Priority priority = Priority::chat;
  /// Runs on the gateway actor, so it only hands the work to a pool.
  std::function<void(Slot)> start;
  std::chrono::steady_clock::time_point made_at = std::chrono::steady_clock::now();
};

/// Decides who next gets one of a bounded set of places: the worker threads, or the calls that a model or
/// a tool takes at once. Chat goes first, yet extraction gets a turn now and then, and at most half of the
/// places, so neither starves the other.
class Lane {
 public:
  void push(Work work);
  /// The next work that may start, which now holds a place.
  std::optional<Work> take();
  void release(Priority priority);

 private:
  std::size_t capacity_ = 1;
  std::size_t running_ = 0;
  std::size_t extracting_ = 0;
  std::size_t chats_in_a_row_ = 0;
  FairQueue<Work> chat_;
  FairQueue<Work> extraction_;
};

}  // namespace respool
