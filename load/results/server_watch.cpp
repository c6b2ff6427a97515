#include "load/results/server_watch.h"

#include <algorithm>
#include <charconv>

namespace respool::load {
namespace {

using Series = ServerWatch::Series;

constexpr std::chrono::milliseconds kSampleInterval{900};

/// Empty unless it is Respool's exposition. The buckets of histograms are left out.
Series series_of(const Result<http::Response>& response) {
  Series series;
  std::string_view rest = response && response->status == 200 ? response->body : std::string_view();
  while (!rest.empty()) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    const std::size_t gap = line.rfind(' ');
    if (line.starts_with('#') || gap == std::string_view::npos || line.find("_bucket{") < gap) continue;
    std::from_chars(line.data() + gap + 1, line.data() + line.size(),
                    series[std::string(line.substr(0, gap))]);
  }
  return series.contains("respool_live_actors") ? series : Series();
}

/// The total of the series called `name` whose labels include `label`.
double total_of(const Series& series, std::string_view name, std::string_view label = {}) {
  double total = 0;
  for (auto each = series.lower_bound(name); each != series.end() && each->first.starts_with(name); ++each) {
    if (each->first.find(label) != std::string::npos) total += each->second;
  }
  return total;
}

/// Divides the mean latency by what the server's clocks counted meanwhile. Parallel nodes and other
/// clients can make those add up to more, and then they are scaled down together.
std::vector<TimeShare> time_spent(const Series& before, const Series& after, const Report& report) {
  const auto per_turn = [&](std::string_view name, std::string_view label = {}) {
    const double seconds = std::max(0.0, total_of(after, name, label) - total_of(before, name, label));
    return 1000 * seconds / static_cast<double>(report.turns + report.errors);
  };
  // Extraction may go on in the background, so it counts only as far as users or their nodes waited for it.
  // Nodes that wait spend at least that long in their memory calls.
  double awaited = 0;
  for (const ActivityTally& activity : report.activities) {
    if (activity.is_extraction) awaited += activity.latency.mean * static_cast<double>(activity.turns);
  }
  const double extracting = per_turn("respool_model_call_seconds_sum", R"(purpose="extraction")");
  const double for_users = std::min(extracting, awaited / static_cast<double>(report.turns));
  const double memory = per_turn("respool_memory_call_seconds_sum");
  const double for_nodes = memory >= extracting - for_users ? extracting - for_users : 0;
  constexpr std::string_view kChat = R"(purpose="chat")";
  constexpr std::string_view kQueues = "respool_queue_wait_seconds_sum";
  std::vector<TimeShare> shares = {
      {"the model", per_turn("respool_model_call_seconds_sum", kChat) + for_users + for_nodes},
      {"tools",
       std::max(0.0, per_turn("respool_tool_call_seconds_sum") - per_turn(kQueues, R"(queue="tool )"))},
      {"memory calls", memory - for_nodes},
      {"queues", per_turn("respool_mailbox_wait_seconds_sum") + per_turn(kQueues, kChat)},
      {"commits", per_turn("respool_commit_wait_seconds_sum")},
  };
  const double delay = std::min(report.generator.mean_delay_ms, report.latency.mean);
  const double served = report.latency.mean - delay;
  double counted = 0;
  for (const TimeShare& share : shares) counted += share.milliseconds;
  for (TimeShare& share : shares) share.milliseconds *= counted > served ? served / counted : 1;
  shares.push_back({"CPU and network", std::max(0.0, served - counted)});
  shares.push_back({"waiting to be sent", delay});
  std::ranges::stable_sort(shares, std::greater(), &TimeShare::milliseconds);
  return shares;
}

}  // namespace

void ServerWatch::start() {
  first_ = series_of(client_.call({.target = "/metrics"}));
  start_ = sampled_at_ = Clock::now();
  cpu_seconds_ = total_of(first_, "process_cpu_seconds_total");
  if (!first_.empty()) session_ = client_.session();
}

void ServerWatch::sample() {
  if (!session_ || is_asking_ || Clock::now() - sampled_at_ < kSampleInterval) return;
  is_asking_ = true;
  session_->send({.target = "/metrics"}, [this](const Result<http::Response>& response) {
    is_asking_ = false;
    add_sample(series_of(response));
  });
}

void ServerWatch::finish() {
  if (!session_) return;
  const Series last = series_of(client_.call({.target = "/metrics"}));
  if (report_.server.empty()) add_sample(last);
  if (!last.empty() && report_.turns > 0) report_.time_spent = time_spent(first_, last, report_);
}

void ServerWatch::add_sample(const Series& series) {
  if (series.empty()) return;
  const auto now = Clock::now();
  const double cpu_seconds = total_of(series, "process_cpu_seconds_total");
  report_.server.push_back({in_seconds(now - start_), total_of(series, "respool_heap_bytes") / 1e6,
                            std::max(0.0, cpu_seconds - cpu_seconds_) / in_seconds(now - sampled_at_)});
  sampled_at_ = now;
  cpu_seconds_ = cpu_seconds;
}

}  // namespace respool::load
