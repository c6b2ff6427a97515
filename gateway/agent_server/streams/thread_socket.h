#pragma once

#include "gateway/exchange.h"

namespace respool {

/// Makes the exchange a WebSocket that carries its thread's commands and any number of subscriptions.
void open_thread_socket(Exchange exchange);

}  // namespace respool
