#pragma once

#include "events/fields.h"

// Mem0's ways of choosing memories, as the filters of memory/facts/fact_filter.h. A filter is never passed
// over: whatever cannot be read is a mistake, which goes to the reader's `status`.
namespace respool::mem0 {

/// Of a search or a listing: "filters", and beside it "metadata", "categories", "start_date" and "end_date".
/// Ids may stand at the top level only on the older paths.
Json read_selection(Fields& request, bool takes_top_level_ids);

}  // namespace respool::mem0
