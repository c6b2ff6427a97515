#pragma once

#include <cstddef>
#include <filesystem>

namespace respool {

/// The bytes that this process may use: the least of the machine's memory and the limits of its cgroup and of
/// those above it, in either version. `root` is where /proc and /sys are found.
std::size_t memory_limit(const std::filesystem::path& root = "/");

}  // namespace respool
