#pragma once

#include <vector>

#include "gateway/exchange.h"

namespace respool {

struct Route {
  std::string_view method;
  std::string_view path;  // "*" stands for one segment
  Result<> (*handle)(Exchange&);
  Needs needs = Needs::by_method;
  bool takes_json = true;  // if not, the handler reads the body itself
};

using Routes = std::vector<Route>;

// The Agent Server API
Routes thread_routes();
Routes thread_search_routes();
Routes run_routes();
Routes stream_routes();
Routes assistant_routes();
Routes cron_routes();
Routes store_routes();
Routes ui_routes();
// Mem0's API
Routes mem0_routes();
// Health, and our own routes under /respool
Routes server_routes();
Routes saver_routes();
Routes recording_routes();
Routes job_routes();
Routes replay_routes();
Routes key_routes();
Routes upkeep_routes();
Routes cluster_routes();
// The web page
Routes console_routes();

/// Every route, with `needs` filled in.
const Routes& all_routes();

/// Whether it is another node's, which proves itself by its sealed body.
bool is_of_link(const http::Request& request);

/// Refuses a request that has no credentials and needs some, so that its body need not be read.
Result<> screen(Access& access, const http::Request& request);

/// Finds the request's route, checks that its caller may use it, parses its body and calls its handler.
/// Every request of every door comes through here. That of a `known` caller needs no credentials.
void dispatch(Engine& engine, Access& access, http::Request request, http::ResponderPtr responder,
              const Caller* known = nullptr);

}  // namespace respool
