#include "cli/memory_limit.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>

#include <unistd.h>

namespace respool {
namespace {

/// The least number in the files called `name`, from `mount` down to `group`. A container's own group is at
/// the top, whatever path it is told. A missing file, or one that says "max", sets no limit.
std::size_t least_limit(std::filesystem::path mount, const std::filesystem::path& group, const char* name) {
  std::size_t least = SIZE_MAX;
  for (const std::filesystem::path& step : "." / group.relative_path()) {
    mount /= step;
    std::ifstream file(mount / name);
    if (std::size_t bytes = 0; file >> bytes) least = std::min(least, bytes);
  }
  return least;
}

}  // namespace

std::size_t memory_limit(const std::filesystem::path& root) {
  auto least = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const std::filesystem::path mount = root / "sys/fs/cgroup";
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controller, group; std::getline(groups, number, ':') &&
                                              std::getline(groups, controller, ':') &&
                                              std::getline(groups, group);) {
    if (controller.empty())
      least = std::min(
          {least, least_limit(mount, group, "memory.max"), least_limit(mount, group, "memory.high")});
    if (controller == "memory")
      least = std::min(least, least_limit(mount / "memory", group, "memory.limit_in_bytes"));
  }
  return least;
}

}  // namespace respool
