#pragma once

#include <string>

#include "events/json.h"

// The two ends of a call to Tavily's search API.
namespace respool {

/// The body of `POST /search`. Only the arguments in the tool's schema are passed on, since others cost more.
Result<std::string> web_search_body(const Json& arguments);

/// The reply cut down to what a model needs: {"results": [{"title", "url", "content"}]}.
Result<std::string> web_search_results(std::string_view body);

}  // namespace respool
