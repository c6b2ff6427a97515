#pragma once

#include "actors/jobs/kinds.h"

// The job of the kind `facts`. Its task is an addition (memory/facts/addition.h), or a deletion by filter.
namespace respool {

Json forgetting_task(const Json& filter);

Result<CheckedTask> check_fact_task(Services& services, const Json& task);
void attempt_facts(const std::shared_ptr<JobAttempt>& attempt);

}  // namespace respool
