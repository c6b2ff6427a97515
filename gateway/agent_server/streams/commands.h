#pragma once

#include "gateway/exchange.h"

// The commands of the thread protocol, which come by POST or over a WebSocket.
namespace respool {

/// Carries out the command that is the exchange's body, on its thread. `done` gets the command's result.
void perform_command(Exchange exchange, Callback<JsonText> done);

/// The protocol's answer to the command `id`.
JsonText command_reply(const Json& id, const Result<JsonText>& result);

}  // namespace respool
