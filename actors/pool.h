#pragma once

#include <functional>
#include <memory>

namespace boost::asio {
class thread_pool;
}

namespace respool {

/// A fixed set of threads for work that may block, which an actor never does.
class Pool {
 public:
  explicit Pool(std::size_t threads);
  ~Pool();

  /// `work` must not throw. After `stop` it is dropped.
  void post(std::function<void()> work);
  /// Waits for the work that has begun.
  void stop();

 private:
  std::unique_ptr<boost::asio::thread_pool> threads_;
};

}  // namespace respool
