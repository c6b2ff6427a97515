#pragma once

#include "events/json.h"

namespace respool {

/// Fails, saying where and why, unless `document` fits the JSON Schema (draft 7). References never fetch.
Result<> validate(const Json& document, const Json& schema);

}  // namespace respool
