#pragma once

#include <optional>
#include <string>
#include <vector>

#include "events/json.h"
#include "memory/json/schema/rule.h"

// Guesses which alternative of an `anyOf` or `oneOf` a value was meant to be. No verdict depends on a guess.
namespace respool {

SchemaRule::Kind kind_of(const Json& value);

/// "a string or null"
std::string kinds_in_words(unsigned kinds);

bool is_among(const std::vector<Json>& choices, const Json& value);

/// The rule that a chain of bare references ends in, or `rule` itself.
const SchemaRule& referent_of(const SchemaRule& rule);

/// The alternatives whose type admits `value`.
SchemaRule::Links of_fitting_kind(const SchemaRule::Links& alternatives, const Json& value);

/// A member that has fixed values in each alternative, none of which is the one in the object.
struct UnknownTag {
  std::string key;
  std::vector<Json> choices;
};
std::optional<UnknownTag> unknown_tag(const SchemaRule::Links& alternatives, const Json& object);

/// The alternative that agrees best with the tags and keys of `value`; the first among equals. Needs at least
/// one.
const SchemaRule& closest_alternative(const SchemaRule::Links& alternatives, const Json& value);

}  // namespace respool
