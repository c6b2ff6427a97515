#include "actors/intake.h"

#include <algorithm>

namespace respool {
namespace {

constexpr std::size_t kRoundsAtOnce = 2;
constexpr std::size_t kSmallestRound = 4;
constexpr std::size_t kLargestRoundPerCore = 32;
constexpr auto kSlowRound = std::chrono::milliseconds(10);
constexpr auto kRateSpan = std::chrono::seconds(1);
constexpr std::size_t kShortQueue = 256;

}  // namespace

Intake::Intake(std::size_t cores)
    : largest_round_(kLargestRoundPerCore * cores), round_size_(largest_round_) {}

bool Intake::has_room() const { return rounds_out_ < kRoundsAtOnce; }

bool Intake::count_one() {
  if (++in_round_ < round_size_) return false;
  in_round_ = 0;
  ++rounds_out_;
  return true;
}

void Intake::end_round(std::chrono::nanoseconds took) {
  --rounds_out_;
  const bool is_behind = took > kSlowRound && !is_empty();
  round_size_ = std::clamp(is_behind ? round_size_ * 3 / 4 : round_size_ + 1, kSmallestRound, largest_round_);
}

void Intake::hold(LetterPtr letter) {
  if (is_empty()) backlog_ = {.counted_from = letter->sent_at};
  std::string share = letter->sender;
  FairQueue<LetterPtr>& queue = is_share_of_user(share) ? of_users_ : of_streams_;
  queue.push(std::move(share), std::move(letter));
}

LetterPtr Intake::take() {
  if (!has_room() || is_empty()) return nullptr;
  ++backlog_.taken;
  is_users_turn_ = of_streams_.empty() || (!of_users_.empty() && !is_users_turn_);
  return (is_users_turn_ ? of_users_ : of_streams_).pop();
}

Pressures Intake::measure(std::chrono::steady_clock::time_point now, Duration longest_wait) {
  using Seconds = std::chrono::duration<double>;
  if (const Seconds span = now - backlog_.counted_from; span >= kRateSpan)
    backlog_ = {.counted_from = now, .per_second = static_cast<double>(backlog_.taken) / span.count()};
  if (!backlog_.per_second) return {};
  const auto most = static_cast<std::size_t>(*backlog_.per_second * Seconds(longest_wait).count());
  const auto pressure_of = [most = std::max(2 * kShortQueue, most)](const FairQueue<LetterPtr>& queue) {
    if (queue.shares() > most) return Pressure::full;
    return queue.size() > most / 2 ? Pressure::crowded : Pressure::none;
  };
  return {pressure_of(of_users_), pressure_of(of_streams_)};
}

}  // namespace respool
