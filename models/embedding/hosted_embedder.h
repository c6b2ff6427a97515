#pragma once

#include "models/embedder.h"
#include "models/workers/workers.h"

namespace respool {

/// The model of a hosted project's `store.index`, which its workers run. `workers` must outlive it.
std::unique_ptr<Embedder> open_hosted_embedder(const EmbedderSettings& settings, Workers& workers);

}  // namespace respool
