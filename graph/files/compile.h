#pragma once

#include "events/toml_file.h"
#include "graph/files/kinds.h"

namespace respool {

/// The graph that `file` describes, or its first mistake with the place.
Result<Graph> compile_graph_file(const SourceFile& file, const FindSubgraph& find_subgraph);

}  // namespace respool
