#include "actors/store/vector_graphs.h"

#include <condition_variable>

#include <spdlog/spdlog.h>

#include "events/limits.h"
#include "memory/search/vectors.h"

namespace respool {
namespace {

constexpr auto kGraphPollInterval = std::chrono::milliseconds(200);
constexpr auto kLongestLoadAtStart = std::chrono::milliseconds(500);
constexpr std::size_t kNodesPerRound = 256;  // a read transaction stays open meanwhile
constexpr std::size_t kLeastNodesToSave = 1024;

std::uint64_t node_label(std::uint64_t version, std::size_t vector) {
  return version * kMaxVectorsPerItem + vector;
}

/// Null if there is no sound one.
std::shared_ptr<VectorGraphs::Graph> load_graph(const Transaction& txn, const VectorSet& set) {
  const std::size_t bytes = code_bytes(set.dimensions);
  auto graph = std::make_shared<VectorGraphs::Graph>();
  graph->nodes = VectorGraph::restore(set.dimensions, set.saved_graph(txn), [&](std::uint64_t label) {
    const std::uint64_t version = VectorGraphs::version_of(label);
    graph->through = std::max<std::uint64_t>(graph->through, version);
    if (label % kMaxVectorsPerItem == 0) ++graph->revisions;
    const std::string_view codes = set.codes(txn, version);
    return codes.substr(std::min(codes.size(), label % kMaxVectorsPerItem * bytes), bytes);
  });
  if (!graph->nodes) return nullptr;
  graph->saved_size = graph->nodes->size();
  return graph;
}

/// Expired items' nodes stay in a graph and lead searches nowhere, so it is made anew once they are half of
/// it.
bool is_mostly_dead(const VectorGraphs::Graph& graph, const VectorSet& set) {
  return graph.revisions > 2 * set.count;
}

/// Whether it stopped with revisions left.
bool extend_graph(const Transaction& txn, const VectorSet& set, VectorGraphs::Graph& graph) {
  // `through` must not pass a revision whose vectors are still to come.
  const std::uint64_t end = embedding_queue::first(txn, set.ns()).value_or(UINT64_MAX);
  const bool is_embedders = set.model == embedding_queue::model(txn);
  const std::size_t bytes = code_bytes(set.dimensions);
  std::size_t added = 0;
  set.for_each_code(txn, graph.through, [&](std::uint64_t version, std::string_view codes) {
    if (is_embedders && version > end) return false;
    for (std::size_t i = 0; i < codes.size() / bytes; ++i, ++added)
      graph.nodes->add(node_label(version, i), codes.substr(i * bytes, bytes));
    ++graph.revisions;
    graph.through = version;
    return added < kNodesPerRound;
  });
  return added >= kNodesPerRound;
}

}  // namespace

std::uint64_t VectorGraphs::version_of(std::uint64_t label) { return label / kMaxVectorsPerItem; }

void VectorGraphs::start() {
  // A graph loads in the time of a few scans, so a short wait here spares the first searches theirs. Whatever
  // fails or is left over falls to the thread.
  const auto deadline = std::chrono::steady_clock::now() + kLongestLoadAtStart;
  (void)guarded([&] {
    for (const VectorSet& set : VectorSet::all_large(derived_.read())) {
      if (std::chrono::steady_clock::now() < deadline) open(set);
    }
  });
  thread_ = std::jthread([this](const std::stop_token& stop) { work_until(stop); });
}

std::shared_ptr<const VectorGraphs::Graph> VectorGraphs::find(const VectorSet& set) const {
  if (set.count < kLargeVectorSet) return nullptr;
  const std::scoped_lock lock(mutex_);
  const auto found = graphs_.find(set.id);
  return found == graphs_.end() ? nullptr : found->second;
}

std::uint64_t VectorGraphs::lag() const {
  const Transaction txn = derived_.read();
  std::uint64_t lag = 0;
  for (const VectorSet& set : VectorSet::all_large(txn)) {
    const auto graph = find(set);
    if (graph)
      set.for_each_code(txn, graph->through, [&](std::uint64_t, std::string_view) { return ++lag > 0; });
    if (!graph && set.count >= kLargeVectorSet) lag += set.count;
  }
  return lag;
}

void VectorGraphs::work_until(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "vector graphs");
  std::condition_variable_any stopped;
  while (!stop.stop_requested()) {
    const Result<bool> has_more = guarded([&] { return tend_all(stop); });
    if (!has_more) spdlog::error("cannot update the vector index: {}", has_more.error().message);
    if (has_more.value_or(false)) continue;
    std::unique_lock lock(mutex_);
    stopped.wait_for(lock, stop, kGraphPollInterval, [] { return false; });
  }
}

bool VectorGraphs::tend_all(const std::stop_token& stop) {
  const std::vector<VectorSet> sets = VectorSet::all_large(derived_.read());
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(graphs_, [&](const auto& entry) {
      return !std::ranges::binary_search(sets, entry.first, {}, &VectorSet::id);
    });
  }
  bool has_more = false;
  for (const VectorSet& set : sets) {
    if (stop.stop_requested()) break;
    const std::shared_ptr<Graph> graph = open(set);
    const bool is_growing = extend_graph(derived_.read(), set, *graph);
    save_if_due(set, *graph, is_growing);
    has_more = has_more || is_growing;
  }
  return has_more;
}

std::shared_ptr<VectorGraphs::Graph> VectorGraphs::open(const VectorSet& set) {
  const auto found = graphs_.find(set.id);
  std::shared_ptr<Graph> graph = found != graphs_.end() ? found->second : load_graph(derived_.read(), set);
  if (!graph || is_mostly_dead(*graph, set)) {
    graph = std::make_shared<Graph>();
    graph->nodes = std::make_unique<VectorGraph>(set.dimensions);
  }
  const std::scoped_lock lock(mutex_);
  return graphs_[set.id] = graph;
}

/// A save writes the whole graph, so it waits until a share of that is new. A restart adds the rest again.
void VectorGraphs::save_if_due(const VectorSet& set, Graph& graph, bool is_growing) {
  const std::size_t size = graph.nodes->size();
  if (size - graph.saved_size < std::max(kLeastNodesToSave, size / (is_growing ? 4 : 64))) return;
  graph.saved_size = size;
  const std::string links = graph.nodes->links();
  const Result<> saved = derived_.write([&](Transaction& txn) { set.save_graph(txn, links); });
  if (!saved) spdlog::error("cannot save the vector index: {}", saved.error().message);
}

}  // namespace respool
