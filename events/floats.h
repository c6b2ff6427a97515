#pragma once

#include <span>
#include <string>
#include <vector>

#include "events/json.h"

// A vector in JSON: a list of numbers, or little-endian floats in base64, which are far quicker to write and
// read.
namespace respool {

/// Empty if `given` is in neither form.
std::vector<float> floats_in(const Json& given);

std::string base64_of(std::span<const float> floats);

}  // namespace respool
