#include "load/report.h"

#include <algorithm>

#include <fmt/core.h>

#include "events/json.h"

namespace respool::load {

void Report::add_error(std::string_view message) {
  if (errors++ == 0) first_error = message;
}

void Report::set_latencies(std::vector<double> milliseconds) {
  turns = milliseconds.size();
  if (turns == 0) return;
  std::ranges::sort(milliseconds);
  const auto nearest_rank = [&](std::size_t percent) {
    return milliseconds[(turns * percent + 99) / 100 - 1];
  };
  p50_ms = nearest_rank(50);
  p99_ms = nearest_rank(99);
  max_ms = milliseconds.back();
}

std::string Report::to_json() const {
  return fmt::format(R"({{"turns_per_second":{:.2f},"p50_ms":{:.3f},"p99_ms":{:.3f},"max_ms":{:.3f},)"
                     R"("errors":{},"lost":{},"unchecked":{},"turns":{},"users":{},"threads":{},)"
                     R"("seconds":{:.3f},"first_error":{}}})",
                     turns_per_second(), p50_ms, p99_ms, max_ms, errors, lost, unchecked, turns, users,
                     threads, seconds, errors == 0 ? "null" : to_text(first_error));
}

std::string Report::to_table() const {
  std::string table = fmt::format(
      "Played    {} turns by {} users on {} threads in {:.2f} s\n"
      "Rate      {:.0f} turns a second\n"
      "Latency   {:.2f} ms median, {:.2f} ms 99th percentile, {:.2f} ms worst\n"
      "Errors    {}{}\n"
      "Lost      {} of {} turns read back\n",
      turns, users, threads, seconds, turns_per_second(), p50_ms, p99_ms, max_ms, errors,
      errors == 0 ? "" : ", the first: " + first_error, lost, turns - unchecked);
  if (unchecked > 0) table += fmt::format("Unchecked {} turns, whose threads could not be read\n", unchecked);
  return table;
}

}  // namespace respool::load
