#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <unordered_map>

#include "events/error.h"
#include "events/limits.h"

namespace respool {

/// Counts the requests in flight, in all and by share, and refuses those past the limits.
class Admission {
 public:
  explicit Admission(std::size_t per_subject = kMaxRequestsPerSubject) : per_subject_(per_subject) {}

  /// The request counts until its ticket is destroyed, which any thread may do. Fails with `overloaded`.
  Result<std::shared_ptr<void>> admit(const std::string& share);
  /// Forgets the shares that have nothing in flight.
  void tidy();
  std::size_t in_flight() const { return *total_; }

 private:
  struct Ticket;
  using Count = std::shared_ptr<std::atomic<std::size_t>>;

  std::size_t per_subject_;
  Count total_ = std::make_shared<std::atomic<std::size_t>>();
  std::unordered_map<std::string, Count> by_share_;
};

}  // namespace respool
