#pragma once

#include "graph/files/kinds.h"

// The readers of the kinds `read`, `search` and `write`, which use long-term memory.
namespace respool {

NodeBody read_store_read(NodeSource& source);
NodeBody read_store_search(NodeSource& source);
NodeBody read_store_write(NodeSource& source);

}  // namespace respool
