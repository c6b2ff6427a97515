#pragma once

#include <map>
#include <mutex>

#include "events/ids.h"
#include "models/embedder.h"

namespace respool {

/// The vectors of the latest queries, in bounded memory. An agent searches for what its user said, and then a
/// job looks up the same words; this saves embedding them twice. Any thread may call it.
class RecentQueries {
 public:
  void keep(const std::string& space, const std::string& query, Vector vector);
  /// Forgets the vector as it returns it. Empty if it has none.
  Vector take(const std::string& space, const std::string& query);

 private:
  using Vectors = std::map<Uuid, Vector>;  // by the hash of space and query

  std::mutex mutex_;
  Vectors newer_;
  Vectors older_;
};

}  // namespace respool
