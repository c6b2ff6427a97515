#pragma once

#include "actors/services.h"
#include "memory/extraction.h"

namespace respool {

struct JobAttempt {
  StreamKey stream;
  JobSpec job;

  Cancellation cancellation;
  Callback<Extracted> done;  // called on any thread
};

/// The part of an extraction job that happens outside its namespace's actor: gets the messages from their
/// thread and the document from the store, asks the model, and checks its answer.
void attempt_job(Services& services, const JobAttempt& attempt);

}  // namespace respool
