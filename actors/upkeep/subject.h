#pragma once

#include <optional>
#include <string>
#include <vector>

#include "events/store_calls.h"

namespace respool {

/// Whose data is to be erased or exported: one user's, or one thread's.
struct Subject {
  std::string space;
  std::string user;
  std::string own_space;   // that the user's tokens work in, all of which is theirs
  ThreadId thread;         // in place of a user; `user` is then its owner
  Time thread_created_at;  // to tell it from an earlier thread that had its id
};

/// Stands for the user's id in a pattern of namespaces, as "*" does for any label.
inline constexpr std::string_view kUserLabel = "{{user_id}}";

/// The prefixes of the namespaces that belong to a user. With none, any label may be their id.
using UserNamespaces = std::optional<std::vector<Labels>>;

}  // namespace respool
