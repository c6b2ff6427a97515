#include "load/rate_search.h"

#include <cmath>

#include <fmt/core.h>

namespace respool::load {
namespace {

constexpr double kFirstRate = 10;
constexpr double kLowestRate = 0.5;
constexpr double kPrecision = 1.05;

/// The rates between which the answer lies.
struct Bracket {
  std::optional<double> passed;
  std::optional<double> failed;

  std::optional<double> next() const {
    if (!failed) return *passed * 2;
    if (!passed) return *failed / 2 < kLowestRate ? std::nullopt : std::optional(*failed / 2);
    if (*failed <= *passed * kPrecision) return std::nullopt;
    return std::round(std::sqrt(*passed * *failed) * 100) / 100;
  }
};

Trial trial_of(double rate, const Report& report) {
  Trial trial{rate, report.latency.p99, report.first_token.p99, report.errors};
  if (report.falls_behind) trial.failure = "answers fell further and further behind";
  if (!report.failures.empty()) trial.failure = report.failures.front();
  return trial;
}

}  // namespace

Result<Report> find_highest_rate(http::Client& client, Scenario scenario, const Workload& workload,
                                 const LoadOptions& options) {
  LoadOptions each = options;
  each.show_progress = [&](std::string_view line) {
    options.show_progress(fmt::format("Trying {:g}/s: {}", *scenario.rate, line));
  };
  Bracket bracket;
  std::vector<Trial> trials;
  Report shown;
  bool is_own_limit = false;
  for (scenario.rate = scenario.rate.value_or(kFirstRate); scenario.rate; scenario.rate = bracket.next()) {
    RESPOOL_TRY(report, run_load(client, scenario, workload, each));
    const bool has_passed = trials.emplace_back(trial_of(*scenario.rate, report)).failure.empty();
    const bool must_end = report.lost > 0 || report.turns == 0 || options.is_stopped();
    (has_passed ? bracket.passed : bracket.failed) = scenario.rate;
    if (!has_passed) is_own_limit = report.generator.is_bottleneck;
    if (has_passed || must_end || !bracket.passed) shown = std::move(report);
    if (must_end) break;
  }
  shown.trials = std::move(trials);
  shown.highest_rate = bracket.passed;
  if (!bracket.passed) shown.failures.insert(shown.failures.begin(), "no rate that was tried met the limits");
  if (is_own_limit) {
    shown.notes.emplace_back(
        "At the next rate up the load generator was itself the bottleneck, so the server may hold more.");
  }
  return shown;
}

}  // namespace respool::load
