#pragma once

#include <string_view>
#include <vector>

#include "events/json.h"

namespace respool {

/// The JSON objects and lists in what a model wrote, in order, whatever reasoning block, code fences or
/// prose stand around them. Fails with `extraction_failed` if one is malformed or cut off, so that part of
/// an answer is never taken for all of it.
Result<std::vector<Json>> json_in(std::string_view text);

}  // namespace respool
