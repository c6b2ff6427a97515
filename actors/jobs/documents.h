#pragma once

#include "actors/jobs/kinds.h"

// The jobs that keep a profile or a collection of documents up to date.
namespace respool {

/// A task may name an extractor of the settings, and then adds to it.
Result<CheckedTask> check_document_task(Services& services, const Json& task);

/// Reads the stored documents, runs the extractor on them, and plans a change for each that it touched.
void attempt_documents(const std::shared_ptr<JobAttempt>& attempt);

}  // namespace respool
