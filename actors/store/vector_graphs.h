#pragma once

#include <atomic>
#include <map>
#include <thread>

#include "memory/search/vector_graph.h"
#include "persistence/derived_store.h"
#include "persistence/vector_tables.h"

namespace respool {

/// Keeps a graph in memory for each large set of vectors. A thread of its own loads, extends and saves them,
/// and no search waits for it: whatever a graph lacks is scanned.
class VectorGraphs {
 public:
  struct Graph {
    std::unique_ptr<VectorGraph> nodes;
    std::atomic<std::uint64_t> through = 0;  // it has every revision up to this version
    std::size_t revisions = 0;
    std::size_t saved_size = 0;
  };

  explicit VectorGraphs(DerivedStore& derived) : derived_(derived) {}
  void start();

  /// Null if the set has none, or none yet.
  std::shared_ptr<const Graph> find(const VectorSet& set) const;
  /// How many revisions of large sets are in no graph yet. Throws.
  std::uint64_t lag() const;

  /// The revision that a node's label stands for.
  static std::uint64_t version_of(std::uint64_t label);

 private:
  void work_until(const std::stop_token& stop);
  /// Whether there may be more to do at once.
  bool tend_all(const std::stop_token& stop);
  std::shared_ptr<Graph> open(const VectorSet& set);
  void save_if_due(const VectorSet& set, Graph& graph, bool is_growing);

  DerivedStore& derived_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Graph>> graphs_;  // by set; only the thread changes it
  std::jthread thread_;
};

}  // namespace respool
