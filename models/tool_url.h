#pragma once

#include <string>
#include <string_view>

#include "events/json.h"

// The URLs of HTTP tools. A model chooses the arguments, so they never decide where a request goes.
namespace respool {

/// Whether `url` can be an http tool's: http or https, with placeholders closed and only in the path.
Result<> check_tool_url(const std::string& url);

/// `url` with each `{name}` replaced by that argument, which is taken out of `arguments`. Refuses a value
/// that is missing, empty, not a scalar, or that a server could read as a step up the path.
Result<std::string> fill_path(const std::string& url, Json& arguments);

/// `url` with `arguments` added to its query. An array repeats its name, an object goes as JSON and null
/// is left out. Refuses a name that the URL's own query already sets.
Result<std::string> add_query(std::string url, const Json& arguments);

/// `text` with every byte but letters, digits and "-._~" as %XX.
std::string percent_encoded(std::string_view text);

}  // namespace respool
