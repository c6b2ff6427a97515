#pragma once

#include "models/embedder.h"

namespace respool {

/// all-MiniLM-L6-v2 and ONNX Runtime, where `./dev embedder` puts them. They may not be there.
EmbedderSettings default_builtin_embedder();

/// Whether the runtime and the model's files that `settings` names are there.
Result<> check_builtin_embedder(const EmbedderSettings& settings);

/// Loads and runs the model on a thread of its own. Calls wait for the load. If it fails, that is logged and
/// every call gets the error.
Result<std::unique_ptr<Embedder>> open_builtin_embedder(const EmbedderSettings& settings);

}  // namespace respool
