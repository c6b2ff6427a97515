#pragma once

#include "actors/upkeep/subject.h"

namespace respool {

struct Services;

/// All that an erasure would find of the subject, as the JSON Lines of docs/erasure.md. Blocks.
Result<std::string> export_subject(Services& services, const Subject& subject);

}  // namespace respool
