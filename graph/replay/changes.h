#pragma once

#include "events/value.h"

namespace respool {

/// How `after` differs from `before`, as a JSON array that is empty if they mean the same. Each change has
/// the JSON pointer "path", and "before", "after" or both. A change to a text of several lines also has
/// "lines", each beginning with a space, a minus or a plus. Lists are aligned first, so an element that
/// only moved up or down is no change; one that was removed has its old index.
Json changes_between(const Channels& before, const Channels& after);

}  // namespace respool
