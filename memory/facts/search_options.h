#pragma once

#include "events/fields.h"
#include "events/store_calls.h"

namespace respool {

/// Reads how facts are to be ranked, which a request and a graph file write alike: the limit, "threshold",
/// "mode", "recency_weight", "half_life_days" and "hops".
SearchFacts read_search_options(Fields& fields, std::string_view limit_key);

}  // namespace respool
