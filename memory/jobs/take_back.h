#pragma once

#include "events/json.h"

namespace respool {

/// `current` less the change that turned `before` into `after`, keeping all that has changed since. Objects
/// are compared by member, and lists by element wherever it stands. Fails with `version_conflict`, naming
/// the field, if one value was changed both then and since.
Result<Json> take_back(const Json& before, const Json& after, Json current);

}  // namespace respool
