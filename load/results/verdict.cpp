#include "load/results/verdict.h"

#include <algorithm>

#include <fmt/core.h>

#include "load/results/table.h"

namespace respool::load {
namespace {

void check_limit(Report& report, std::string_view what, double measured, std::optional<double> limit) {
  if (!limit || measured <= *limit) return;
  report.failures.push_back(
      fmt::format("{} was {} ms, over the limit of {:g} ms", what, figure(measured), *limit));
}

void check_thresholds(const Thresholds& limits, Report& report) {
  if (report.lost > 0) {
    report.failures.push_back(
        fmt::format("{} acknowledged writes were lost; the first: {}", report.lost, report.first_loss));
  }
  const auto tried = static_cast<double>(report.turns + report.errors);
  if (static_cast<double>(report.errors) > limits.max_error_rate * tried) {
    report.failures.push_back(
        fmt::format("{} requests failed; the first: {}", report.errors, report.first_error));
  }
  if (report.unchecked > 0)
    report.failures.push_back(fmt::format("{} acknowledged writes could not be read back", report.unchecked));
  if (report.turns == 0) report.failures.emplace_back("no turn was acknowledged");
  check_limit(report, "the median latency", report.latency.p50, limits.max_p50_ms);
  check_limit(report, "the p99 latency", report.latency.p99, limits.max_p99_ms);
  check_limit(report, "the p99 time to first token", report.first_token.p99, limits.max_first_token_ms);
  if (limits.max_first_token_ms && report.first_token.count == 0)
    report.failures.emplace_back(
        "no token came, so the limit on the first was not met; stream messages-tuple");
  if (limits.min_rate && report.turns_per_second() < *limits.min_rate) {
    report.failures.push_back(fmt::format("the rate was {} turns a second, under the limit of {:g}",
                                          figure(report.turns_per_second()), *limits.min_rate));
  }
}

/// Either its thread had no time to spare, or it ran so late that its own delay is much of the latency.
void check_generator(Report& report) {
  constexpr double kFullyBusy = 0.9;
  constexpr double kHarmlessLagMilliseconds = 10;
  GeneratorHealth& generator = report.generator;
  generator.is_bottleneck = generator.busy > kFullyBusy ||
                            generator.lag_p99_ms > std::max(kHarmlessLagMilliseconds, report.latency.p99 / 2);
  if (!generator.is_bottleneck) return;
  report.notes.push_back(fmt::format(
      "The load generator was itself the bottleneck: it was busy {:.0f}% of the time, and ran {} ms "
      "late at p99. The server may be faster than this shows. Give the generator a core of its "
      "own, or run several.",
      100 * generator.busy, figure(generator.lag_p99_ms)));
}

/// Whether the unanswered turns grew, in the later half of the steady part, by 5% of those that arrived.
bool is_falling_behind(const Scenario& scenario, const Report& report) {
  constexpr double kShare = 0.05;
  constexpr double kChance = 5;
  const double end = scenario.arrival_seconds();
  const double middle = (scenario.ramp.value_or(0) + end) / 2;
  const auto unanswered_at = [&](double time) {
    const auto after = std::ranges::upper_bound(report.windows, time, {}, &Window::end);
    return after == report.windows.begin() ? 0.0 : static_cast<double>(std::prev(after)->unanswered);
  };
  return unanswered_at(end) - unanswered_at(middle) > kChance + kShare * *scenario.rate * (end - middle);
}

void check_fixed_rate(const Scenario& scenario, Report& report) {
  report.falls_behind = is_falling_behind(scenario, report);
  if (report.falls_behind)
    report.notes.emplace_back("Answers fell further and further behind: this rate cannot be kept up.");
  if (report.generator.held_back == 0) return;
  report.notes.push_back(fmt::format(
      "{} turns were due while all {} users were waiting for an answer, and that wait is in their latency. "
      "If the server was not stalled, give more users.",
      report.generator.held_back, report.users));
}

void check_closed_loop(Report& report) {
  constexpr double kStallMilliseconds = 1000;
  constexpr double kFarBeyond = 10;
  if (report.latency.max < std::max(kStallMilliseconds, kFarBeyond * report.latency.p99)) return;
  report.notes.push_back(fmt::format(
      "The slowest turn took {} ms. Users in a closed loop send nothing while they wait, so the percentiles "
      "understate a stall. A fixed --rate shows it in full.",
      figure(report.latency.max)));
}

}  // namespace

void judge(const Scenario& scenario, Report& report) {
  check_thresholds(scenario.thresholds, report);
  check_generator(report);
  if (scenario.rate) check_fixed_rate(scenario, report);
  if (!scenario.rate && !scenario.speed) check_closed_loop(report);
  if (report.lost > 0 && std::ranges::any_of(scenario.mix, [](const Activity& activity) {
        return activity.runs_graph() && activity.graph != "echo" && activity.proof == Proof::messages;
      })) {
    report.notes.emplace_back(
        "If the graph trims or rewrites its stored messages, that looks like loss; use --check runs.");
  }
}

}  // namespace respool::load
