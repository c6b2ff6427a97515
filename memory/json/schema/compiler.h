#pragma once

#include <memory>

#include "events/json.h"
#include "memory/json/schema/rule.h"

namespace respool {

/// The rule of the whole schema, which owns every rule that it leads to. Fails as `Schema::compile` does.
Result<std::shared_ptr<const SchemaRule>> compile_rules(const Json& schema);

}  // namespace respool
