#pragma once

#include "actors/assistants.h"
#include "actors/crons/crons.h"
#include "actors/facts/facts.h"
#include "actors/gateway_actor.h"
#include "actors/jobs/jobs.h"
#include "actors/metrics.h"
#include "actors/options.h"
#include "actors/outside.h"
#include "actors/pool.h"
#include "actors/replay/replays.h"
#include "actors/store/search.h"
#include "actors/store/store.h"
#include "actors/streams/feeds.h"
#include "actors/threads.h"
#include "actors/upkeep/upkeep.h"
#include "graph/graph_set.h"
#include "graph/run/node_cache.h"
#include "persistence/derived_store.h"

namespace respool {

class Cluster;

/// What the actors work with. The engine owns it, and it outlives them all.
struct Services {
  Services(EngineOptions options, GraphSet graphs, std::unique_ptr<Metrics> metrics,
           std::unique_ptr<DataFolder> folder, std::unique_ptr<Journal> journal,
           std::unique_ptr<DerivedStore> derived);
  Services(const Services&) = delete;
  Services& operator=(const Services&) = delete;
  ~Services();

  /// Calls `query` on the pool, once the projections cover all that streams of `kind` have acknowledged. What
  /// it throws becomes the error.
  template <class T>
  void read_rows(StreamKind kind, std::function<T(const Transaction&)> query, Callback<T> done) {
    derived->when_current(
        kind, [this, query = std::move(query), reply = Reply<T>(std::move(done))](const Result<>& current) {
          if (!current) return reply(fail(current.error()));
          readers.post([this, query, reply] { reply(guarded([&] { return query(derived->read()); })); });
        });
  }

  /// See Journal::catch_up. Blocks.
  Result<> catch_up() const {
    return wait_for<void>([this](const Callback<>& done) { journal->catch_up(done); });
  }

  const EngineOptions options;
  const GraphSet graphs;
  const std::unique_ptr<Metrics> metrics;
  NodeCache node_cache;
  Residency residency;
  Feeds feeds;
  Assistants assistants{*this};  // these three are called back by whatever stops later
  Crons crons{*this};
  Threads threads{*this};
  Gateway gateway;  // whatever can hold an actor's address comes after it, and so is destroyed before it
  std::unique_ptr<Cluster> cluster;  // null on a single node
  std::unique_ptr<DataFolder> folder;
  Pool loaders;  // for waking streams, which no query may hold up
  Pool readers;  // for other storage reads, and other short work of our own
  Pool workers;  // for users' code
  Upkeep upkeep;
  std::unique_ptr<Journal> journal;
  std::unique_ptr<DerivedStore> derived;
  Outside outside;
  Store store;
  Jobs jobs;
  Facts facts;
  Replays replays;
  Search search;  // its threads call the members above
};

}  // namespace respool
