#pragma once

#include "gateway/exchange.h"

namespace respool {

/// Lets the engine's Python workers call the server's routes over their own connections, as a service in the
/// space that each request names. That is how a hosted graph reaches its store, with no key to leak.
void serve_workers(Engine& engine, Access& access);

}  // namespace respool
