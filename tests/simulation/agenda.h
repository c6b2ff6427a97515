#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <stdexcept>
#include <utility>
#include <vector>

namespace respool::simulation {

/// A promise of the product does not hold.
struct Broken : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// How the engine's threads reach the simulation's one, which so needs no other lock.
class Agenda {
 public:
  using Task = std::function<void()>;

  void post(Task task) {
    const std::scoped_lock lock(mutex_);
    add(std::move(task));
  }

  /// For what the engine asks of the world. While the engine is down that is dropped, and with it its hold on
  /// an actor.
  void post_while_up(Task task) {
    const std::scoped_lock lock(mutex_);
    if (is_up_) add(std::move(task));
  }

  void set_up(bool is_up) {
    const std::scoped_lock lock(mutex_);
    is_up_ = is_up;
  }

  std::vector<Task> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(tasks_, {});
  }

  void run() {
    for (const Task& task : take()) task();
  }

  /// Only for when the engine owes something.
  void await() {
    std::unique_lock lock(mutex_);
    if (!posted_.wait_for(lock, std::chrono::seconds(60), [this] { return !tasks_.empty(); }))
      throw Broken("the engine has work left, and does nothing");
  }

 private:
  void add(Task task) {
    tasks_.push_back(std::move(task));
    posted_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::vector<Task> tasks_;
  bool is_up_ = false;
};

}  // namespace respool::simulation
