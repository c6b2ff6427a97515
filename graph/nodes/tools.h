#pragma once

#include "graph/runtime.h"

namespace respool {

/// A node that makes, all at once, the unanswered calls of the last AI message in `channel`, and answers each
/// with a tool message, in the order of the calls. A call that fails, has broken arguments or names a tool
/// outside `tools` is answered with status "error", so that the model can try again.
NodeFunction tools_node(Names tools, std::string channel = "messages");

/// Whether the last message in `channel` asks for a tool, even with broken arguments.
bool has_tool_calls(const State& state, std::string_view channel = "messages");

/// Goes to `node` if `has_tool_calls`, else to the end.
Router tools_or_end(std::string node = "tools", std::string channel = "messages");

}  // namespace respool
