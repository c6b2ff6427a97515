#pragma once

#include "gateway/routes.h"

namespace respool {

/// The OpenAPI document of `routes`, with what the TOML files of this folder say about each. shapes.toml
/// explains their notation. A route that they leave out is listed with no summary.
Json openapi_document(const Routes& routes);

}  // namespace respool
