#include "models/workers/sources.h"

#include <string>

#include <boost/container_hash/hash.hpp>

namespace respool {

std::size_t fingerprint_of_sources(const std::filesystem::path& project) {
  using Walk = std::filesystem::recursive_directory_iterator;
  std::size_t sum = 0;
  std::error_code cut_short;
  for (Walk entry(project, std::filesystem::directory_options::skip_permission_denied, cut_short);
       !cut_short && entry != Walk(); entry.increment(cut_short)) {
    const std::string name = entry->path().filename().string();
    std::error_code gone;
    if (entry->is_directory(gone)) {
      if (name.starts_with('.') || name == "node_modules" || exists(entry->path() / "pyvenv.cfg", gone))
        entry.disable_recursion_pending();
    } else if (name.ends_with(".py") || name.find(".env") != std::string::npos || name == "langgraph.json") {
      std::size_t hash = std::filesystem::hash_value(entry->path());
      boost::hash_combine(hash, entry->last_write_time(gone).time_since_epoch().count());
      sum += hash;
    }
  }
  return sum;
}

}  // namespace respool
