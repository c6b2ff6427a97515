#pragma once

#include <vector>

#include "graph/graph.h"

namespace respool {

/// The graphs that every server has: `echo`, `chatbot` and `profile`.
Result<std::vector<Graph>> builtin_graphs();

}  // namespace respool
