#include "load/results/table.h"

#include <algorithm>

#include <fmt/format.h>

namespace respool::load {
namespace {

std::string first_token_cell(double milliseconds) { return milliseconds > 0 ? figure(milliseconds) : "-"; }

std::string times_line(const Percentiles& times) {
  return fmt::format("{} ms median, {} ms p90, {} ms p99, {} ms worst", figure(times.p50), figure(times.p90),
                     figure(times.p99), figure(times.max));
}

std::string aligned(const Grid& grid) {
  std::vector<std::size_t> widths(grid.front().size());
  for (const auto& row : grid) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  std::string text = "\n";
  for (const auto& row : grid) {
    text += fmt::format("{:<{}}", row.front(), widths.front());
    for (std::size_t column = 1; column < row.size(); ++column)
      text += fmt::format("  {:>{}}", row[column], widths[column]);
    text += '\n';
  }
  return text;
}

}  // namespace

std::string figure(double value) {
  if (value < 0.001) return "0";
  if (value < 100) return fmt::format("{:.3g}", value);
  std::string digits = fmt::format("{:.0f}", value);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

Grid activity_grid(const Report& report) {
  Grid grid = {{"Activity", "Turns", "Errors", "p50 ms", "p90 ms", "p99 ms", "Worst ms", "First token p99"}};
  for (const ActivityTally& each : report.activities) {
    grid.push_back({each.name, figure(each.turns), figure(each.errors), figure(each.latency.p50),
                    figure(each.latency.p90), figure(each.latency.p99), figure(each.latency.max),
                    first_token_cell(each.first_token.p99)});
  }
  return grid;
}

Grid trial_grid(const Report& report) {
  Grid grid = {{"Trial", "Turns a second", "p99 ms", "First token p99", "Errors"}};
  for (const Trial& trial : report.trials) {
    grid.push_back({trial.failure.empty() ? "passed" : "failed", figure(trial.rate), figure(trial.p99_ms),
                    first_token_cell(trial.first_token_p99_ms), figure(trial.errors)});
  }
  return grid;
}

std::string time_spent_summary(const Report& report) {
  std::vector<std::string> parts;
  for (const TimeShare& share : report.time_spent) {
    const double percent = 100 * share.milliseconds / report.latency.mean;
    if (percent >= 1) parts.push_back(fmt::format("{} {:.0f}%", share.name, percent));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string progress_line(const Window& window) {
  return fmt::format("{:.0f} s, {}/s, p50 {} ms, p99 {} ms, {} unanswered, {} errors", window.end,
                     figure(window.turns_per_second), figure(window.latency.p50), figure(window.latency.p99),
                     figure(window.unanswered), figure(window.errors));
}

std::string to_table(const Report& report) {
  std::string text;
  const auto line = [&](std::string_view label, const std::string& value) {
    text += fmt::format("{:<12}{}\n", label, value);
  };
  if (report.highest_rate) line("Highest", figure(*report.highest_rate) + " turns a second meet the limits");
  line("Load", report.shape);
  line("Played", fmt::format("{} turns by {} users on {} threads in {} s", figure(report.turns),
                             figure(report.users), figure(report.threads), figure(report.seconds)));
  line("Rate", figure(report.turns_per_second()) + " turns a second");
  line("Latency", times_line(report.latency));
  if (report.first_token.count > 0) line("First token", times_line(report.first_token));
  if (!report.time_spent.empty()) line("Time went", "to " + time_spent_summary(report));
  line("Errors", figure(report.errors));
  for (const auto& [message, count] : report.errors_by_message) line("", figure(count) + " x " + message);
  line("Lost", fmt::format("{} of {} writes read back", figure(report.lost), figure(report.checked)));
  if (report.unchecked > 0) line("Unchecked", figure(report.unchecked) + " writes that could not be read");
  if (report.activities.size() > 1) text += aligned(activity_grid(report));
  if (!report.trials.empty()) text += aligned(trial_grid(report));
  for (const std::string& note : report.notes) text += "\n" + note + "\n";
  return text;
}

}  // namespace respool::load
