#pragma once

#include "events/calls.h"
#include "memory/namespace.h"

// One attempt at an extraction job: ask the model, read its answer, and decide what follows.
namespace respool {

/// Offers the job's schema as the one tool, with the stored document and the messages as data.
ChatRequest extraction_request(const JobSpec& job, const Revision& stored, const List& messages);

/// The document that `answer` makes of `stored`, if it fits the schema. The answer's tool call is used,
/// or else JSON in its text. What it leaves out or sets to null keeps its stored value.
Result<Json> extracted_document(const JobSpec& job, const Revision& stored, const Json& answer);

/// Ends or postpones the namespace's first job, given an attempt that read `version` of its document. No
/// events means that the document has changed since, and the attempt must be made again.
MemoryEvents conclude_job(const Namespace& space, std::uint64_t version, const Result<Json>& document,
                          Time now);

}  // namespace respool
