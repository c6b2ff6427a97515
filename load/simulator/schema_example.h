#pragma once

#include "events/json.h"

namespace respool::load {

/// A made-up value that fits a JSON Schema as tools are usually described: types, properties, items,
/// enum, const, anyOf, oneOf, a single allOf, local $ref, and inclusive or exclusive bounds on numbers,
/// lengths and counts. Patterns and formats are ignored. Its size is bounded whatever the schema asks.
Json example_of(const Json& schema);

}  // namespace respool::load
