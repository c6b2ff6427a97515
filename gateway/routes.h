#pragma once

#include <vector>

#include "gateway/exchange.h"

namespace respool {

struct Route {
  std::string_view method;
  std::string_view path;  // "*" stands for one segment
  Result<> (*handle)(Exchange&);
  bool takes_json = true;  // if not, the handler reads the body itself
};

using Routes = std::vector<Route>;

// The Agent Server API
Routes thread_routes();
Routes run_routes();
Routes store_routes();
// Health, and our own routes under /respool
Routes server_routes();
Routes saver_routes();
Routes job_routes();

/// Finds the request's route, parses its body and calls its handler.
void dispatch(Engine& engine, http::Request request, http::ResponderPtr responder);

}  // namespace respool
