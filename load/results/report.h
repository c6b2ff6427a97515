#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "load/results/histogram.h"

namespace respool::load {

/// Times are of acknowledged turns, counted from when each should have started.
struct Tally {
  std::size_t turns = 0;  // acknowledged
  std::size_t errors = 0;
  Percentiles latency;
  Percentiles first_token;  // of streams of messages
};

struct ActivityTally : Tally {
  std::string name;
  bool is_extraction = false;
};

/// The turns that ended in one stretch of the load.
struct Window : Tally {
  double end = 0;  // seconds from the start
  double turns_per_second = 0;
  std::size_t unanswered = 0;  // at its end
};

struct ServerSample {
  double time = 0;
  double heap_megabytes = 0;
  double cores = 0;  // in use since the last sample
};

/// A part of the mean latency.
struct TimeShare {
  std::string name;
  double milliseconds = 0;
};

struct GeneratorHealth {
  double busy = 0;            // the share of the time that its thread ran
  double lag_p99_ms = 0;      // how late it noticed that something was due
  double mean_delay_ms = 0;   // from when a turn was due until it was sent
  std::size_t held_back = 0;  // turns that were due when no user was free
  bool is_bottleneck = false;
};

/// One load of a search for the highest rate.
struct Trial {
  double rate = 0;
  double p99_ms = 0;
  double first_token_p99_ms = 0;
  std::size_t errors = 0;
  std::string failure;  // empty if it passed
};

/// The outcome of a load. Rates and times leave out reading back and cleaning up; `errors` does not.
struct Report : Tally {
  std::string started_at;
  std::string target;
  std::string shape;
  std::string user_prefix;
  std::size_t users = 0;
  std::size_t threads = 0;
  double seconds = 0;

  std::string first_error;
  std::map<std::string, std::size_t> errors_by_message;
  std::size_t checked = 0;    // acknowledged writes that were read back
  std::size_t lost = 0;       // of those, the ones found missing, changed, doubled or out of order
  std::size_t unchecked = 0;  // acknowledged writes that could not be read back
  std::string first_loss;

  std::vector<ActivityTally> activities;
  std::vector<Window> windows;
  std::vector<ServerSample> server;   // this and the next are empty unless the server has Respool's metrics
  std::vector<TimeShare> time_spent;  // the largest first
  GeneratorHealth generator;
  bool falls_behind = false;  // at a fixed rate, more and more turns were unanswered

  std::vector<Trial> trials;
  std::optional<double> highest_rate;

  std::vector<std::string> notes;     // what a reader of the figures must know
  std::vector<std::string> failures;  // empty if the load passed

  void add_error(std::string_view message, std::size_t count = 1);
  void add_loss(std::size_t count, std::string_view place);

  double turns_per_second() const { return seconds > 0 ? static_cast<double>(turns) / seconds : 0; }

  /// One object on one line.
  std::string to_json() const;
};

}  // namespace respool::load
