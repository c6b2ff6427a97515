#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

namespace respool {

/// Runs tasks, timers and socket handlers on one thread. Only `post` may be called from another.
/// libcurl opens and closes its own sockets and expects level-triggered readiness, which is plain epoll.
class EventLoop {
 public:
  using Clock = std::chrono::steady_clock;
  using Task = std::function<void()>;
  using SocketHandler = std::function<void(std::uint32_t epoll_events)>;
  class Timer;

  /// Throws std::system_error if the process has no file descriptors left.
  EventLoop();
  ~EventLoop();

  /// Returns once `stop` has been called and no posted task is left.
  void run();
  void stop() { stopping_ = true; }
  bool stopping() const { return stopping_; }

  void post(Task task);

  /// Replaces any earlier watch on `socket`. The handler may be called when nothing is ready.
  [[nodiscard]] bool watch(int socket, std::uint32_t epoll_events, SocketHandler handler);
  void unwatch(int socket);

 private:
  using Schedule = std::multimap<Clock::time_point, Timer*>;

  bool run_posted();
  void run_timers();
  void wait_for_sockets();

  int epoll_;
  int wakeup_;
  bool stopping_ = false;
  Schedule schedule_;
  std::unordered_map<int, SocketHandler> handlers_;
  std::mutex mutex_;
  std::vector<Task> posted_;  // guarded by mutex_
};

/// Runs a task once, unless it is first stopped, set again or destroyed. The task may destroy the timer.
class EventLoop::Timer {
 public:
  explicit Timer(EventLoop& loop) : loop_(loop) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { stop(); }

  void set(Clock::time_point time, Task task);
  void stop();

 private:
  friend EventLoop;

  EventLoop& loop_;
  Task task_;
  std::optional<Schedule::iterator> entry_;
};

}  // namespace respool
