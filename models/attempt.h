#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>

#include "models/service_request.h"
#include "models/transfer_pool.h"

namespace respool {

/// Sends a request once, within its time and size limits. Destroying the attempt abandons it.
class RequestAttempt {
 public:
  /// `done` runs later on the loop, and may destroy the attempt. `request` must outlive it.
  RequestAttempt(EventLoop& loop, TransferPool& pool, const ServiceRequest& request,
                 Callback<ServiceReply> done);

  /// How long the reply asked us to stay away, if it did.
  std::optional<std::chrono::milliseconds> requested_wait() const;

 private:
  void set_policy();
  void set_request();
  void add_header(const std::string& line);

  static std::size_t on_header(char* bytes, std::size_t one, std::size_t size, void* self);
  static std::size_t on_body(char* bytes, std::size_t one, std::size_t size, void* self);
  Result<> read(std::string_view bytes);
  void watch_clock();
  Result<> explain(CURLcode code) const;
  void end(Result<> outcome);

  std::string header(const char* name) const;
  bool has_everything() const;
  bool is_too_large() const;

  const ServiceRequest& request_;
  Callback<ServiceReply> done_;
  ServiceReply reply_;
  bool has_whole_head_ = false;
  Result<> reading_;
  std::size_t received_bytes_ = 0;
  EventLoop::Clock::time_point last_heard_ = EventLoop::Clock::now();
  EventLoop::Timer timer_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  TransferPool::Transfer transfer_;  // last, because it points into the members above
};

}  // namespace respool
