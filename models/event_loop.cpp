#include "models/event_loop.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

namespace respool {

EventLoop::EventLoop()
    : epoll_(epoll_create1(EPOLL_CLOEXEC)), wakeup_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  const auto drain = [this](std::uint32_t) {
    eventfd_t count = 0;
    eventfd_read(wakeup_, &count);
  };
  if (epoll_ < 0 || wakeup_ < 0 || !watch(wakeup_, EPOLLIN, drain)) {
    throw std::system_error(errno, std::generic_category(), "cannot start the thread for outside calls");
  }
}

EventLoop::~EventLoop() {
  close(wakeup_);
  close(epoll_);
}

void EventLoop::run() {
  while (!stopping_) {
    wait_for_sockets();
    run_posted();
    run_timers();
  }
  while (run_posted()) {
  }
}

void EventLoop::post(Task task) {
  const std::lock_guard lock(mutex_);
  if (posted_.empty()) eventfd_write(wakeup_, 1);
  posted_.push_back(std::move(task));
}

bool EventLoop::watch(int socket, std::uint32_t epoll_events, SocketHandler handler) {
  epoll_event event{.events = epoll_events, .data = {.fd = socket}};
  const int operation = handlers_.contains(socket) ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
  if (epoll_ctl(epoll_, operation, socket, &event) != 0) return false;
  handlers_[socket] = std::move(handler);
  return true;
}

void EventLoop::unwatch(int socket) {
  if (handlers_.erase(socket) > 0) epoll_ctl(epoll_, EPOLL_CTL_DEL, socket, nullptr);
}

bool EventLoop::run_posted() {
  std::vector<Task> tasks;
  {
    const std::lock_guard lock(mutex_);
    tasks.swap(posted_);
  }
  for (Task& task : tasks) std::exchange(task, nullptr)();
  return !tasks.empty();
}

void EventLoop::run_timers() {
  const auto now = Clock::now();
  while (!schedule_.empty() && schedule_.begin()->first <= now) {
    Timer& timer = *schedule_.begin()->second;
    const Task task = std::move(timer.task_);
    timer.stop();
    task();
  }
}

void EventLoop::wait_for_sockets() {
  using std::chrono::milliseconds;
  milliseconds wait = std::chrono::hours(1);
  if (!schedule_.empty()) {
    wait = std::clamp(std::chrono::ceil<milliseconds>(schedule_.begin()->first - Clock::now()), {}, wait);
  }
  std::array<epoll_event, 256> events;
  const int count = epoll_wait(epoll_, events.data(), events.size(), static_cast<int>(wait.count()));
  for (int i = 0; i < count; ++i) {
    const auto found = handlers_.find(int{events[i].data.fd});
    if (found == handlers_.end()) continue;
    const SocketHandler handler = found->second;  // a copy, because it may unwatch its own socket
    handler(events[i].events);
  }
}

void EventLoop::Timer::set(Clock::time_point time, Task task) {
  stop();
  task_ = std::move(task);
  entry_ = loop_.schedule_.emplace(time, this);
}

void EventLoop::Timer::stop() {
  if (entry_) loop_.schedule_.erase(*entry_);
  entry_.reset();
}

}  // namespace respool
