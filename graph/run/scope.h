#pragma once

#include <set>

#include "graph/commands.h"
#include "graph/run/host.h"
#include "graph/run/node_cache.h"

namespace respool {

/// What the parts of one live run share. It is destroyed when the run ends, for whatever reason, so a step
/// that comes back later must check its stop token before it touches this.
struct RunScope {
  RunScope(RunHost& host, NodeCache& cache, const RunSpec& spec, std::shared_ptr<const RunContext> context,
           Outlet* outlet = nullptr)
      : host(host),
        cache(cache),
        spec(spec),
        labels(labels_of(spec)),
        context(std::move(context)),
        outlet(outlet) {}
  RunScope(const RunScope&) = delete;
  RunScope& operator=(const RunScope&) = delete;
  ~RunScope() { stop.request_stop(); }

  bool streams(Topic topic) const { return outlet && outlet->wants(topic); }

  RunHost& host;
  NodeCache& cache;
  const RunSpec& spec;
  Blob labels;
  std::shared_ptr<const RunContext> context;
  Outlet* outlet;  // null if the run has no stream
  std::stop_source stop;
  std::set<TaskId> given_up;  // since the run started or was recovered
};

/// How a graph or a task stopped, for now.
struct Finished {};
struct Paused {};
using Stopped = std::variant<Finished, Paused, Command, Error>;  // a Command is one for the parent graph

}  // namespace respool
