#pragma once

#include "gateway/routes.h"

// Mem0's hosted API. docs/mem0.md lists the routes.
namespace respool::mem0 {

/// A server is one project of one organisation. Clients learn these from the ping and send them back.
inline constexpr const char* kOrganisationId = "respool";
inline constexpr const char* kProjectId = "default";

Routes read_routes();
Routes write_routes();

/// 1, 2 or 3, from the path.
int version_of(const Exchange& exchange);
/// The older paths answer with a plain list unless the request names the newer format.
bool wants_bare_list(const Exchange& exchange, const Json& request);
/// The query as a body would be written. "metadata" and "filters" are JSON text, and a name may be repeated
/// only where it takes a list.
Result<Json> selection_in_query(const Exchange& exchange);

}  // namespace respool::mem0
