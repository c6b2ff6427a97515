#pragma once

#include "graph/files/kinds.h"

// The node kinds of fact memory.
namespace respool {

NodeBody read_recall(NodeSource& source);
NodeBody read_remember(NodeSource& source);

}  // namespace respool
