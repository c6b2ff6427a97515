#pragma once

#include <string>
#include <vector>

#include "events/limits.h"
#include "events/stream.h"

namespace respool {

inline constexpr const char* kLogFile = "log.mdb";
inline constexpr const char* kDerivedFile = "derived.mdb";

/// One thing that is wrong in a data folder. It names streams and tables, and quotes no content.
struct StorageProblem {
  std::string file;
  Position position = 0;  // in the log; 0 for a derived row
  std::string what;
  bool is_repaired = false;
};

/// What a check of the data folder found.
struct Verification {
  std::uint64_t records = 0;
  std::uint64_t streams = 0;
  std::uint64_t derived_rows = 0;
  std::uint64_t found = 0;  // problems, of which `problems` holds the first
  std::uint64_t repaired = 0;
  std::vector<StorageProblem> problems;

  bool is_sound() const { return found == repaired; }

  void add(StorageProblem problem) {
    if (problem.is_repaired) ++repaired;
    if (++found <= kMaxPageSize) problems.push_back(std::move(problem));
  }
};

}  // namespace respool
