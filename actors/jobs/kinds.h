#pragma once

#include "actors/jobs/attempt.h"
#include "actors/options.h"

// What sets one kind of job apart from another. To add a kind, write these two and list them in kinds.cpp.
namespace respool {

/// A task as it is logged: whole, so that later settings cannot change what a queued job does.
struct CheckedTask {
  std::string text;    // JSON
  std::string target;  // see JobSpec
};

struct JobKindRules {
  /// Refuses a task that could never succeed, before anything is logged. It must not block.
  Result<CheckedTask> (*check)(Services& services, const Json& task);
  /// Works out the job's changes, and calls `finish`. It runs on a pool.
  void (*attempt)(const std::shared_ptr<JobAttempt>& attempt);
};

JobKindRules rules_of(JobKind kind);

}  // namespace respool
