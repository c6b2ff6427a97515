#pragma once

#include "events/json.h"

namespace respool {

/// Stands for a member or a document that is not there, which differs from null.
inline const Json kAbsent(Json::value_t::discarded);

/// Unlike `==`, it takes kAbsent to equal itself.
inline bool is_same(const Json& a, const Json& b) { return a.is_discarded() ? b.is_discarded() : a == b; }

inline const Json& member_or_absent(const Json& object, const std::string& key) {
  return object.is_object() && object.contains(key) ? object[key] : kAbsent;
}

}  // namespace respool
