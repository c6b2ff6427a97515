#pragma once

#include <string>
#include <vector>

#include "events/json.h"
#include "memory/json/schema/rule.h"

// What a schema declares about the members of a document; see Schema::undeclared and Schema::with_defaults.
namespace respool {

std::vector<std::string> undeclared_members(const SchemaRule& root, const Json& document);
void fill_defaults(const SchemaRule& root, Json& document);

}  // namespace respool
