#pragma once

#include "memory/extraction/extractor.h"

// An extraction as JSON, in Trustcall's shapes. docs/extraction.md shows them.
namespace respool {

/// All but the messages. `declared` are the extractors of the settings, which the request may name.
Result<Extract> read_extract(const Json& request, const std::map<std::string, Json>& declared);

Json extracted_json(const Extracted& result);

/// For a client that calls the model itself. A step is its model's `answer`, or its own `objections` to the
/// result so far.
void take_step(Fields& step, Extractor& extractor);
Json request_json(const ChatRequest& request);

}  // namespace respool
