#pragma once

#include <memory>
#include <stop_token>

namespace respool {

/// Asks a call in flight to end early, with `cancelled`.
using Cancellation = std::stop_token;

/// All outbound HTTP, on one thread with libcurl multi. Safe to call from any thread.
class Transport {
 public:
  Transport();
  /// Ends calls in flight with `cancelled`.
  ~Transport();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace respool
