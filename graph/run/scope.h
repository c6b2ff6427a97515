#pragma once

#include "graph/run/host.h"
#include "graph/run/node_cache.h"
#include "graph/run/run_stream.h"

namespace respool {

/// What the parts of one live run share. It is destroyed when the run ends, for whatever reason, so a step
/// that comes back later must check its stop token before it touches this.
struct RunScope {
  RunScope(RunHost& host, NodeCache& cache, const RunSpec& spec, std::shared_ptr<const RunContext> context,
           Listener listener)
      : host(host),
        cache(cache),
        spec(spec),
        labels(labels_of(spec)),
        context(std::move(context)),
        stream(host, this->context, std::move(listener)) {}
  RunScope(const RunScope&) = delete;
  RunScope& operator=(const RunScope&) = delete;
  ~RunScope() { stop.request_stop(); }

  RunHost& host;
  NodeCache& cache;
  const RunSpec& spec;
  Blob labels;
  std::shared_ptr<const RunContext> context;
  RunStream stream;
  std::stop_source stop;
  std::set<TaskId> given_up;  // since the run started or was recovered
};

/// How a graph or a task stopped, for now.
struct Finished {};
struct Paused {};
using Stopped = std::variant<Finished, Paused, Command, Error>;  // a Command is one for the parent graph

}  // namespace respool
