#pragma once

#include <string>
#include <string_view>

#include "events/error.h"

namespace respool::load {

/// The body that answers a request to /embeddings, from the model "simulated". Each vector counts the hashes
/// of a text's words, so texts are close when they share words, whatever they mean. It has 384 dimensions
/// unless the request asks for others, and is the same on every run.
Result<std::string> simulated_embeddings(std::string_view request_body);

}  // namespace respool::load
