#include "gateway/access/rate_limit.h"

namespace respool {

RateLimit::RateLimit(double per_second, std::size_t burst)
    : interval_(std::chrono::duration_cast<std::chrono::nanoseconds>(
          std::chrono::duration<double>(1 / per_second))),
      allowance_(interval_ * static_cast<std::int64_t>(burst)) {}

Duration RateLimit::take(const std::string& subject, std::chrono::steady_clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  if (even_at_.size() > 2 * tidied_size_) {
    std::erase_if(even_at_, [&](const auto& entry) { return entry.second <= now; });
    tidied_size_ = even_at_.size();
  }
  auto& even_at = even_at_[subject];
  const auto next = std::max(even_at, now) + interval_;
  if (next - now > allowance_) return std::chrono::ceil<Duration>(next - now - allowance_);
  even_at = next;
  return Duration(0);
}

}  // namespace respool
