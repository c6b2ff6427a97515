#pragma once

#include <shared_mutex>
#include <unordered_map>

#include "gateway/access/caller.h"

namespace respool {

struct ApiKey {
  std::string id;
  std::string name;
  Role role = Role::service;
  std::string tenant;
  Time created_at;
};

/// The API keys that have been made and not revoked. Each is an item of a space of its own, which holds only
/// its digest. Any thread may call it.
class Keys {
 public:
  explicit Keys(Store& store) : store_(store) {}

  /// Reads them from the store, in place of those that it knew. Blocks.
  Result<> load();

  std::optional<ApiKey> with_digest(const std::string& digest) const;
  /// Oldest first.
  std::vector<ApiKey> all() const;

  /// Gives `key` its id, and replies with it and its secret, which cannot be had again.
  void create(ApiKey key, Callback<std::pair<ApiKey, std::string>> done);
  /// The key is refused by the time that `done` is called.
  void revoke(const std::string& id, Callback<> done);

 private:
  Store& store_;
  mutable std::shared_mutex mutex_;
  std::unordered_map<std::string, ApiKey> by_digest_;
};

}  // namespace respool
