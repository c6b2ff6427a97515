#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "http/client.h"
#include "load/report.h"
#include "load/workload.h"

namespace respool::load {

/// What was sent to one thread: consecutive turns of one user.
struct PlayedThread {
  std::string id;
  std::size_t user = 0;
  std::size_t first_turn = 0;
  std::vector<bool> acknowledged;  // by turn sent
};

struct SentTurn {
  std::string text;
  bool acknowledged = true;  // if not, the server was free to keep it or not
};

/// How many acknowledged turns are missing from `stored` or out of order, plus the extra copies of them.
std::size_t count_lost(const std::vector<SentTurn>& sent, const std::vector<std::string>& stored);

/// Reads every thread back, and adds to the report's `lost`, or to its `unchecked` and `errors`.
void audit(http::Client& client, const Workload& workload, const std::vector<PlayedThread>& threads,
           Report& report);

}  // namespace respool::load
