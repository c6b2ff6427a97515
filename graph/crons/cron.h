#pragma once

#include "events/cron_events.h"
#include "graph/commands.h"

// A cron's state, and what can be asked of it. Each `decide` returns events or an error.
//
// A firing is an event first, and then a run whose id derives from the cron and the time, so delivering it
// again after a crash changes nothing. A thread that is made for a firing is all that remembers that run,
// so it is kept until the delivery is on disk, and then released.
namespace respool {

struct Firing {
  Time at;
  bool is_delivered = false;
  bool holds_thread = false;
};
BOOST_DESCRIBE_STRUCT(Firing, (), (at, is_delivered, holds_thread))

struct Cron {
  using Event = CronEvent;

  bool exists = false;
  bool has_past = true;  // a snapshot leaves nothing out
  CronSpec spec;
  Time created_at;
  Time updated_at;  // by a client
  std::optional<Time> next;
  std::optional<Firing> firing;     // that is under way
  std::optional<Error> last_error;  // why the last firing made no run
};
BOOST_DESCRIBE_STRUCT(Cron, (), (exists, spec, created_at, updated_at, next, firing, last_error))

/// Creates the cron if `basis` is given, and otherwise changes what `body` names.
struct SetCron {
  using Reply = JsonText;  // the cron
  Json body;
  std::optional<CronSpec> basis;
  ClearancePtr clearance;  // if the body describes a run, its firings keep this reach
};

struct DeleteCron {
  using Reply = void;
};

using CronEvents = std::vector<CronEvent>;

Result<CronEvents> decide(const Cron& cron, const SetCron& command, const GraphSet& graphs, Stamp& stamp);
Result<CronEvents> decide(const Cron& cron, const DeleteCron& command);
Error no_cron();

bool clears_cron(const ClearancePtr& clearance, const Cron& cron);

/// None unless a firing is due. However many were missed, there is one.
std::optional<CronFired> fire(const Cron& cron, Time now);
/// Where the firing that is under way goes, and its run.
ThreadId thread_of_firing(const Cron& cron, const std::string& id);
Result<StartRun> run_of_firing(const Cron& cron, const std::string& id);

/// As the Agent Server shows one.
Json cron_json(const Cron& cron, const std::string& id);

void apply(Cron& cron, const CronEvent& event, Time time);

// What the shell asks of every kind of state; graph/thread.h describes each.
inline bool needs_past(const Cron& /*cron*/, const CronEvent& /*event*/) { return false; }
inline Cron present_of(const Cron& cron) { return cron; }
inline void add_past(Cron& /*cron*/, const Cron& /*whole*/) {}
inline bool ends_stream(const CronEvent& event) { return std::holds_alternative<CronDeleted>(event); }
std::optional<Time> due_of(const Cron& cron);

}  // namespace respool
