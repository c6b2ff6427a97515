#pragma once

#include "models/embedder.h"

namespace respool {

/// Calls an OpenAI-compatible `/embeddings`. Do not destroy it on the transport's thread, which it waits for.
Result<std::unique_ptr<Embedder>> open_service_embedder(const EmbedderSettings& settings,
                                                        Transport& transport);

}  // namespace respool
