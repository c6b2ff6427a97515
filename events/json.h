#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include "events/error.h"

namespace respool {

using Json = nlohmann::json;

/// Parses text from outside. Refuses nesting past kMaxJsonDepth, and names the place of a syntax error.
/// Half a surrogate pair becomes U+FFFD. An integer beyond 64 bits is held as its digits in a binary
/// value, which `to_text` writes back unchanged; `Json::dump` does not.
Result<Json> parse_json(std::string_view text);

/// Parses text that `to_text` wrote. Throws DecodeError.
Json from_text(std::string_view text);

/// Compact JSON. Bytes that are not UTF-8 become U+FFFD; NaN and infinity become null.
std::string to_text(const Json& value);
void append_json(std::string& out, const Json& value);
void append_quoted(std::string& out, std::string_view text);

bool is_utf8(std::string_view text);

/// The member `key`, or null if it is missing or `object` is no object.
const Json& member(const Json& object, std::string_view key);

/// The member `key` if it is a string, else empty. Valid as long as `object` is.
std::string_view text_member(const Json& object, std::string_view key);

/// Null for empty text.
Json text_or_null(std::string_view text);

/// Whether `value` has everything in `pattern`: objects by member, recursively, and all else by equality.
bool contains(const Json& value, const Json& pattern);

}  // namespace respool
