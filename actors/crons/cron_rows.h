#pragma once

#include <optional>
#include <vector>

#include "events/clearance.h"
#include "events/ids.h"
#include "events/json.h"
#include "persistence/projection.h"

// The projection that finds crons without waking them.
namespace respool {

/// Every condition that is set must hold.
struct CronQuery {
  std::string space;
  std::string id;
  ThreadId thread;
  std::string assistant;
  Json metadata;  // what a cron's must contain
  std::optional<bool> enabled;
  ClearancePtr clearance;
};

Projection cron_projection();

/// As `cron_json` shows them, in no order. With no id and no thread, this reads all crons of the space.
/// Throws.
std::vector<Json> find_crons(const Transaction& txn, const CronQuery& query);

}  // namespace respool
