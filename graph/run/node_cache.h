#pragma once

#include <list>
#include <map>
#include <mutex>

#include "graph/attempt.h"

namespace respool {

/// The same for two tasks only if they run one node of one graph version, in one space, on the same input,
/// config and context.
Uuid cache_key(const Attempt& attempt);

/// Results of nodes that have a CachePolicy, shared by all threads. It is kept in memory, up to
/// kMaxNodeCacheBytes, dropping the least recently used. Any thread may call it.
class NodeCache {
 public:
  std::optional<TaskResult> find(const Uuid& key, Time now);
  void keep(const Uuid& key, const TaskResult& result, Time expires_at);

 private:
  struct Entry {
    Uuid key;
    std::string result;  // encoded, which gives its size
    Time expires_at;
  };

  void drop(std::list<Entry>::iterator entry);

  std::mutex mutex_;
  std::list<Entry> entries_;  // the most recently used last
  std::map<Uuid, std::list<Entry>::iterator> by_key_;
  std::size_t bytes_ = 0;
};

}  // namespace respool
