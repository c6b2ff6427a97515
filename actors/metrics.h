#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "actors/lane.h"
#include "events/json.h"

namespace respool {

struct Stats {
  std::size_t live_actors = 0;
  std::size_t resident_bytes = 0;
  std::uint64_t projection_lag = 0;
  std::uint64_t vector_index_lag = 0;
};

/// Counts and times what one engine does, for Prometheus; docs/metrics.md lists the series. Any thread may
/// call it. Every label is a name from the code or the settings: never pass text that a client chose.
/// A `since` is when the thing that has now ended began.
class Metrics {
 public:
  using Moment = std::chrono::steady_clock::time_point;
  static Moment now() { return std::chrono::steady_clock::now(); }

  Metrics();
  ~Metrics();

  void request_ended(std::string_view method, std::string_view route, int status, Moment since);
  void set_requests_in_flight(std::size_t count);
  void letter_opened(Moment since);
  void run_ended(std::string_view graph, std::string_view status);
  void job_ended(bool has_failed);

  void work_queued(const Work& work);
  void work_started(const Work& work);
  void work_ended(std::string_view lane, Priority priority);

  void committed(std::size_t records, Moment since);
  /// An actor held replies or outside calls back until its records were on disk.
  void commit_awaited(Moment since);

  void model_began_answer(std::string_view model, Moment since);
  void model_call_ended(std::string_view model, Priority priority, const Result<Json>& answer, Moment since);
  void tool_call_ended(Moment since);
  void memory_call_ended(Moment since);

  /// Prometheus's text format, with `stats` and the process's own figures.
  std::string exposition(const Stats& stats);

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace respool
