#pragma once

#include "actors/store/store.h"
#include "graph/run/host.h"

namespace respool {

/// Performs a node's operation. A read is recorded by namespace and version, never by value, so a thread's
/// log holds no copy of a memory; after a restart the same revisions are fetched again.
void perform_for_node(Store& store, const StoreOperation& operation, const OutsideCall& call,
                      Callback<Answer> done);

}  // namespace respool
