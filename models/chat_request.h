#pragma once

#include <string>
#include <string_view>

#include "events/calls.h"
#include "models/chat_client.h"

namespace respool {

struct WireOptions {
  bool stream = false;
  std::string_view tool_choice;   // empty to send none of our own
  bool returns_reasoning = true;  // with each earlier answer, as its service gave it
};

/// The body of a chat completions request. It holds no field that the settings or `request` did not ask
/// for. Each tool call is followed by its result, or by a note that it was interrupted; a result that
/// answers no call is left out. Fails with `invalid_argument` if a message has no form on the wire.
Result<std::string> chat_request_body(const ModelSettings& model, const ChatRequest& request,
                                      WireOptions options);

}  // namespace respool
