// What a node tells of its cluster, and the door through which the other nodes reach it.

#include "actors/cluster/cluster.h"
#include "gateway/routes.h"

namespace respool {
namespace {

Result<> cluster_status(Exchange& exchange) {
  const Cluster* cluster = exchange.engine.cluster();
  if (!cluster) return fail(Code::not_found, "this server is not a node of a cluster");
  exchange.json_reply()(to_text(cluster->status()));
  return {};
}

Result<> take_from_link(Exchange& exchange) {
  Cluster* cluster = exchange.engine.cluster();
  if (!cluster) return fail(Code::unauthorized, "this server is not a node of a cluster");
  exchange.empty_reply()(cluster->receive(exchange.request.body));
  return {};
}

}  // namespace

bool is_of_link(const http::Request& request) {
  static const std::vector<std::string> path{"respool", "cluster", "link"};
  return request.path == path;
}

Routes cluster_routes() {
  return {
      {"GET", "/respool/cluster", cluster_status, Needs::key},
      {"POST", kLinkPath, take_from_link, Needs::nothing, false},
  };
}

}  // namespace respool
