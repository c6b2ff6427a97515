#pragma once

#include "events/job_calls.h"

// Jobs as JSON, the same through every door. docs/jobs.md shows the shape.
namespace respool {

Json job_json(const Job& job);
Json usage_json(const ModelUse& use);
Json error_json(const std::optional<Error>& error);

}  // namespace respool
