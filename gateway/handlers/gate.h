#pragma once

#include "gateway/handlers/rules.h"

namespace respool {

/// The one way in for a hosted project's users. A worker authenticates the request and puts the rule's
/// questions to the project's handlers. `on_passed` gets the exchange as they have amended it, with a
/// clearance that holds their filters. Either callback runs on any thread.
void pass_gate(Exchange exchange, const AccessRule& rule, std::function<void(Exchange&)> on_passed,
               std::function<void(http::Response)> on_refused);

}  // namespace respool
