#pragma once

#include "events/job_calls.h"
#include "memory/extraction/document_task.h"
#include "memory/jobs/queue.h"
#include "persistence/item_queries.h"

namespace respool {

struct TrimmedPlan {
  JobPlan plan;
  Json report;  // null, or {"warnings"} that say what was left out
};

/// The plan of an extraction that is being tried again, less whatever would change or bring back something
/// that a later job or write has set or deleted since `job` was first queued.
TrimmedPlan without_overruled(const ItemView& view, const JobRecord& job, const DocumentTask& task,
                              JobPlan plan);

}  // namespace respool
