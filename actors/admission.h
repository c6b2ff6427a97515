#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "events/error.h"
#include "events/limits.h"

namespace respool {

/// How far behind the server is. When crowded, it admits only shares that have little in flight.
enum class Pressure : std::uint8_t { none, crowded, full };

/// For requests that name a user, and for those that name only a stream.
struct Pressures {
  Pressure on_users = Pressure::none;
  Pressure on_streams = Pressure::none;
};

/// Counts the requests in flight, in all and by share, and refuses those past the limits. Any thread may call
/// it, so a refusal costs no message to an actor.
class Admission {
 public:
  explicit Admission(std::size_t per_subject = kMaxRequestsPerSubject,
                     std::size_t in_all = kMaxRequestsInFlight)
      : per_subject_(per_subject), in_all_(in_all) {}

  /// The request counts until its ticket is destroyed. Fails with `overloaded`, or with `unavailable` for a
  /// run after `refuse_runs`.
  Result<std::shared_ptr<void>> admit(const std::string& share, bool is_run = false);
  void refuse_runs();
  void set_pressures(Pressures pressures) { pressures_ = pressures; }
  /// Forgets the shares that have nothing in flight.
  void tidy();

  bool refuses_runs() const { return refuses_runs_; }
  std::size_t in_flight() const { return totals_->requests; }
  std::size_t runs_in_flight() const { return totals_->runs; }

 private:
  struct Ticket;
  using Count = std::atomic<std::size_t>;
  struct Totals {
    Count requests;
    Count runs;
  };

  const std::size_t per_subject_;
  const std::size_t in_all_;
  const std::shared_ptr<Totals> totals_ = std::make_shared<Totals>();
  std::atomic<Pressures> pressures_;
  std::mutex mutex_;
  std::atomic<bool> refuses_runs_ = false;
  std::unordered_map<std::string, std::shared_ptr<Count>> by_share_;
};

}  // namespace respool
