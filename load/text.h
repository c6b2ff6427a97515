#pragma once

#include <cstdint>
#include <string>

namespace respool::load {

/// Exactly `bytes` of made-up English small talk, the same for the same seed. It varies as people's
/// messages do, so that storage cannot get by on keeping one copy. It needs no escaping in JSON.
std::string generate_text(std::uint64_t seed, std::size_t bytes);

}  // namespace respool::load
