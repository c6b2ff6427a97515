#pragma once

#include <cstddef>
#include <filesystem>

namespace respool {

/// Changes when a Python file, a dotenv file or langgraph.json under `project` is saved, added or removed.
/// Hidden folders and virtual environments are not looked into.
std::size_t fingerprint_of_sources(const std::filesystem::path& project);

}  // namespace respool
