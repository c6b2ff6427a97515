#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "events/error.h"
#include "models/service_request.h"

namespace respool {

/// Asks a call in flight to end early, with `cancelled`.
using Cancellation = std::stop_token;

/// All outbound HTTP, on one thread with libcurl multi. Safe to call from any thread. Callbacks run on the
/// transport's thread, never inside the call that passed them, and must neither block nor throw.
class Transport {
 public:
  Transport();
  /// Ends calls in flight with `cancelled`.
  ~Transport();

  /// Sends `request` and returns at once. Redirects are not followed. While attempts and time are left, a
  /// failed connection, a silence, an unreadable reply or a transient status leads to another attempt.
  /// `done` gets the last attempt's reply, whatever its status, or an error: the reader's, `cancelled`,
  /// `timed_out`, `too_large`, `unavailable`, or `invalid_argument` for a bad URL or header.
  void send(ServiceRequest request, Cancellation cancellation, Callback<ServiceReply> done);

  /// Runs `task` on the transport's thread.
  void post(std::function<void()> task);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace respool
