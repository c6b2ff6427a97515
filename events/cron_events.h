#pragma once

#include <optional>
#include <string>
#include <variant>

#include "events/ids.h"

// Everything that can happen to a cron. These types are the stored format, and hold no blob, so that
// projections can read them alone.
namespace respool {

struct CronSpec {
  std::string schedule;
  std::string timezone;  // empty for UTC
  std::optional<Time> end_time;
  bool enabled = true;
  ThreadId thread;             // none to give each firing a thread of its own
  bool keeps_threads = false;  // those, after their runs
  std::string graph;           // of its assistant when it was made, to check its input against
  std::string assistants;      // the space that holds them
  std::string user;            // who made it, if that is an end user; its runs are theirs
  std::string payload;         // the body of a run
};
BOOST_DESCRIBE_STRUCT(CronSpec, (),
                      (schedule, timezone, end_time, enabled, thread, keeps_threads, graph, assistants, user,
                       payload))

/// Creates the cron, or changes it.
struct CronSet {
  static constexpr std::string_view kType = "cron_set";
  CronSpec spec;
  std::optional<Time> next;
};
BOOST_DESCRIBE_STRUCT(CronSet, (), (spec, next))

/// A run is owed for the time `at`.
struct CronFired {
  static constexpr std::string_view kType = "cron_fired";
  Time at;
  std::optional<Time> next;
};
BOOST_DESCRIBE_STRUCT(CronFired, (), (at, next))

/// The thread has that run on disk, or has refused it.
struct FiringDelivered {
  static constexpr std::string_view kType = "firing_delivered";
  std::optional<Error> error;
};
BOOST_DESCRIBE_STRUCT(FiringDelivered, (), (error))

/// The thread that was made for the firing has been told that it may go.
struct FiringReleased {
  static constexpr std::string_view kType = "firing_released";
};
BOOST_DESCRIBE_STRUCT(FiringReleased, (), ())

struct CronDeleted {
  static constexpr std::string_view kType = "cron_deleted";
};
BOOST_DESCRIBE_STRUCT(CronDeleted, (), ())

using CronEvent = std::variant<CronSet, CronFired, FiringDelivered, FiringReleased, CronDeleted>;

}  // namespace respool
