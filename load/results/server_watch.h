#pragma once

#include <map>
#include <memory>
#include <string>

#include "http/client.h"
#include "load/clock.h"
#include "load/results/report.h"

namespace respool::load {

/// Reads the server's /metrics during a load, for the report's `server` and `time_spent`. A server that
/// lacks Respool's metrics is asked once and then left alone.
class ServerWatch {
 public:
  /// Values by name and labels, as the exposition writes them.
  using Series = std::map<std::string, double, std::less<>>;

  ServerWatch(http::Client& client, Report& report) : client_(client), report_(report) {}

  /// Before the load. It waits for the answer.
  void start();
  /// During the load. It does not wait, and asks about once a second at most.
  void sample();
  /// After the load, once the report has its latencies.
  void finish();

 private:
  void add_sample(const Series& series);

  http::Client& client_;
  Report& report_;
  std::unique_ptr<http::Session> session_;  // none if the server has no such metrics
  Series first_;
  Clock::time_point start_;
  Clock::time_point sampled_at_;
  double cpu_seconds_ = 0;
  bool is_asking_ = false;
};

}  // namespace respool::load
