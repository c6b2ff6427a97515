#pragma once

#include <cstdint>

#include "events/json.h"

namespace respool::load {

/// A made-up value that fits a JSON Schema as tools are usually described: types, properties, items,
/// enum, const, anyOf, oneOf, a single allOf, local $ref, and inclusive or exclusive bounds on numbers,
/// lengths and counts, and common formats. A string with a pattern is left out if it may be, and is else its
/// first example. Other text varies with `seed`, as a model's would. Its size is bounded whatever the schema
/// asks.
Json example_of(const Json& schema, std::uint64_t seed = 0);

}  // namespace respool::load
