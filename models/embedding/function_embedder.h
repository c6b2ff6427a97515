#pragma once

#include <functional>

#include "models/embedder.h"

namespace respool {

/// Gives one vector a text, of any length, and does not block.
using EmbedFunction = std::function<void(std::vector<std::string> texts, Callback<std::vector<Vector>> done)>;

/// An embedder whose model is somebody else's code, such as a hosted project's.
std::unique_ptr<Embedder> open_function_embedder(const EmbedderSettings& settings, EmbedFunction embed);

}  // namespace respool
