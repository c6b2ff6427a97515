#pragma once

#include "events/calls.h"
#include "events/store_calls.h"
#include "memory/namespace.h"

// One attempt at an extraction job: ask the model, read its answer, and decide what follows.
namespace respool {

/// Offers the job's schema as the one tool, with the stored document and the messages as data.
ChatRequest extraction_request(const JobSpec& job, const Item& stored, const List& messages);

/// What an attempt made of the document, which it read at `version`.
struct Extracted {
  std::uint64_t version = 0;
  std::optional<Json> document;  // none if nothing changed
};

/// The document that `answer` makes of `stored`, if it fits the schema. The answer's tool call is used,
/// or else JSON in its text. What it leaves out or sets to null keeps its stored value.
Result<Extracted> extracted_document(const JobSpec& job, const Item& stored, const Json& answer);

/// Ends or postpones the namespace's first job. No events means that its document has changed since the
/// attempt read it, and the attempt must be made again.
MemoryEvents conclude_job(const Namespace& space, const Result<Extracted>& attempt, Time now);

}  // namespace respool
