#pragma once

#include <optional>
#include <span>

#include "http/message.h"

// Letting the pages of other sites call the server. `listed` holds origins, or "*" for any.
namespace respool::http {

bool is_listed_origin(std::string_view origin, std::span<const std::string> listed);

/// What every answer to `request` carries besides its own headers; nothing unless its origin is listed.
Fields cors_headers(const Request& request, std::span<const std::string> listed);

/// The answer to a browser that asks whether it may send a request. It asks with no credentials.
std::optional<Response> preflight_answer(const Request& request, std::span<const std::string> listed);

}  // namespace respool::http
