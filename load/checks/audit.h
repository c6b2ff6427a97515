#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "http/client.h"
#include "load/results/report.h"
#include "load/user.h"
#include "load/workload.h"

namespace respool::load {

struct SentTurn {
  std::string text;
  bool acknowledged = true;  // if not, the server was free to keep it or not
};

/// How many acknowledged turns are missing from `stored` or out of order, plus the extra copies of them.
std::size_t count_lost(const std::vector<SentTurn>& sent, const std::vector<std::string>& stored);

/// Reads back every thread, item, fact and job that the users wrote. Adds to
/// the report's `checked` and `lost`, or to its `unchecked` and `errors`, and marks threads with a loss.
void audit(http::Client& client, const Workload& workload, Population& population, Report& report);

}  // namespace respool::load
