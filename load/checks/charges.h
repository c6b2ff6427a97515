#pragma once

#include <string>
#include <vector>

#include "http/client.h"
#include "load/scenario.h"

namespace respool::load {

/// What the scenario may make the server call that is not the simulator, each in words such as
/// `the model "gpt-4o"`. A server that does not say what it calls is taken to call anything. The graph
/// `echo` is taken to call nothing, and the server is then not asked.
Result<std::vector<std::string>> real_services(http::Client& client, const Scenario& scenario);

}  // namespace respool::load
