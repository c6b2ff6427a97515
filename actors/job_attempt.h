#pragma once

#include "actors/services.h"

namespace respool {

struct JobAttempt {
  std::string space;
  JobSpec job;
  Revision stored;
  Cancellation cancellation;
  Callback<Json> done;  // gets the new document, on any thread
};

/// The part of an extraction job that happens outside its namespace's actor: gets the messages from their
/// thread, asks the model, and checks its answer.
void attempt_job(Services& services, const JobAttempt& attempt);

}  // namespace respool
