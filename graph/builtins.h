#pragma once

#include <vector>

#include "graph/graph.h"

namespace respool {

/// The graphs that every server has: `echo`, and those of graph/builtin/.
Result<std::vector<Graph>> builtin_graphs();

}  // namespace respool
