#pragma once

#include <mutex>
#include <unordered_map>

#include "events/time.h"

namespace respool {

/// Lets each subject make so many requests a second, and save up for a burst. Any thread may call it.
class RateLimit {
 public:
  RateLimit(double per_second, std::size_t burst);

  /// Counts a request and returns zero, or returns how long the subject must wait.
  Duration take(const std::string& subject, std::chrono::steady_clock::time_point now);

 private:
  std::chrono::nanoseconds interval_;
  std::chrono::nanoseconds allowance_;
  std::mutex mutex_;
  /// When each subject will have earned all that it has spent.
  std::unordered_map<std::string, std::chrono::steady_clock::time_point> even_at_;
  std::size_t tidied_size_ = 0;
};

}  // namespace respool
