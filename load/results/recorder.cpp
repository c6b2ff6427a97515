#include "load/results/recorder.h"

#include <ctime>
#include <utility>

namespace respool::load {
namespace {

double own_cpu_seconds() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return in_seconds(std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec));
}

bool waits_for_extraction(const Activity& activity) {
  return activity.action == Action::extract || (activity.action == Action::memory_add && activity.infers);
}

}  // namespace

Tally Recorder::Counter::tally() const {
  const Percentiles times = latency.percentiles();
  return {times.count, errors, times, first_token.percentiles()};
}

void Recorder::start(Clock::time_point now) {
  start_ = window_start_ = now;
  cpu_seconds_at_start_ = own_cpu_seconds();
}

void Recorder::add(const Activity& activity, const Timing& timing, std::string_view failure) {
  if (!failure.empty()) report_.add_error(failure);
  delay_.add(in_milliseconds(timing.sent - timing.intended));
  for (Counter* counter : {&total_, &window_, &by_activity_[&activity - mix_.data()]}) {
    if (!failure.empty()) {
      ++counter->errors;
      continue;
    }
    counter->latency.add(in_milliseconds(timing.finished - timing.intended));
    if (timing.first_token) counter->first_token.add(in_milliseconds(*timing.first_token - timing.intended));
  }
}

const Window& Recorder::close_window(Clock::time_point now, std::size_t unanswered) {
  const Tally tally = std::exchange(window_, {}).tally();
  const double length = in_seconds(now - std::exchange(window_start_, now));
  return report_.windows.emplace_back(
      Window{tally, in_seconds(now - start_), static_cast<double>(tally.turns) / length, unanswered});
}

void Recorder::finish() {
  const auto now = Clock::now();
  close_window(now, 0);
  static_cast<Tally&>(report_) = total_.tally();
  report_.seconds = in_seconds(now - start_);
  for (std::size_t index = 0; index < mix_.size(); ++index)
    report_.activities.push_back(
        {by_activity_[index].tally(), mix_[index].name, waits_for_extraction(mix_[index])});
  report_.generator.busy = (own_cpu_seconds() - cpu_seconds_at_start_) / report_.seconds;
  report_.generator.lag_p99_ms = lag_.percentiles().p99;
  report_.generator.mean_delay_ms = delay_.percentiles().mean;
}

}  // namespace respool::load
