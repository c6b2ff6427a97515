#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "actors/reply.h"

namespace respool {

/// Calls `work(task, then)` for each task, a few at a time, so that one request for many namespaces does not
/// fill the server's queues. After a failure it starts no more, and `done` gets that error.
template <class Task>
class InTurns {
 public:
  using Work = std::function<void(Task&, Callback<>)>;

  static void run(std::vector<Task> tasks, Work work, Callback<> done) {
    const std::size_t lanes = std::min(tasks.size(), kAtOnce);
    const auto turns = std::make_shared<InTurns>(std::move(tasks), std::move(work), std::move(done));
    for (std::size_t lane = 0; lane < lanes; ++lane) take_next(turns);
  }

  InTurns(std::vector<Task> tasks, Work work, Callback<> done)
      : tasks_(std::move(tasks)), work_(std::move(work)), done_(std::move(done)) {}
  InTurns(const InTurns&) = delete;
  InTurns& operator=(const InTurns&) = delete;
  ~InTurns() { done_(outcome_); }

 private:
  static constexpr std::size_t kAtOnce = 64;

  static void take_next(const std::shared_ptr<InTurns>& turns) {
    const std::size_t index = turns->next_++;
    if (index >= turns->tasks_.size()) return;
    const Reply<void> then([turns](const Result<>& outcome) {
      if (outcome) return take_next(turns);
      turns->next_ = turns->tasks_.size();
      const std::scoped_lock lock(turns->mutex_);
      turns->outcome_ = outcome;
    });
    turns->work_(turns->tasks_[index], then);
  }

  std::vector<Task> tasks_;
  Work work_;
  Callback<> done_;
  std::atomic<std::size_t> next_ = 0;
  std::mutex mutex_;
  Result<> outcome_;
};

}  // namespace respool
