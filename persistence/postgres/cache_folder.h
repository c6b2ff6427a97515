#pragma once

#include "persistence/data_folder.h"

namespace respool::postgres {

/// A data folder that holds a node's copy of a cluster's log. The copy is not synced, since PostgreSQL has
/// all of it, so it counts only if it was closed in good order or the machine has stayed up. Throws
/// StorageError.
class CacheFolder {
 public:
  /// Empties a copy that does not count. Refuses a folder with data of its own, or of another cluster.
  CacheFolder(const DataFolder& folder, std::string cluster);
  CacheFolder(const CacheFolder&) = delete;
  CacheFolder& operator=(const CacheFolder&) = delete;
  ~CacheFolder();

  /// Not while its files are open.
  void empty() const;

 private:
  void mark(const std::string& state) const;

  const DataFolder& folder_;
  const std::string cluster_;
};

}  // namespace respool::postgres
