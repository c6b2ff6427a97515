#pragma once

#include "cli/target.h"

// What `respool extract` and `respool jobs` print.
namespace respool::cli {

/// Posts a request for work that may fail. With `as_json` it prints the outcome, whether or not that did.
Result<Json> outcome_of(Target& target, const std::string& path, const Json& body, bool as_json);

/// The same, for a request that is answered with a job, which is printed.
Result<> post_about_job(Target& target, const std::string& path, const Json& body, bool as_json);

void print_job(const Json& job);

}  // namespace respool::cli
