#pragma once

#include "actors/store/embedding_worker.h"
#include "actors/store/recent_queries.h"
#include "actors/store/selection.h"
#include "actors/store/store.h"
#include "actors/store/vector_graphs.h"

namespace respool {

/// Refuses a put that is unsound, its indexing included.
Result<ItemChange> checked_change(const PutItem& put);

/// Answers searches, and owns the background work that they depend on. docs/search.md says how they rank.
/// Any thread may call it, and `done` runs on any thread.
class Search {
 public:
  explicit Search(Services& services);
  /// Call once, before the first search. If the embedder is new, every item is queued for it.
  Result<> start();

  void find(const std::string& space, const SearchItems& query, Callback<std::vector<Item>> done);
  /// With `selection` in place of the query's prefix and filter.
  void find(const std::string& space, const SearchItems& query, Selection selection,
            Callback<std::vector<Item>> done);
  /// See EmbeddingWorker. With no embedder it succeeds.
  void embed_ahead(std::vector<std::string> texts, Callback<> done);

  /// How many revisions a vector search scans only because their graph is still being built.
  std::uint64_t graph_lag() const;

 private:
  struct Request;
  using SharedRequest = std::shared_ptr<Request>;

  bool needs_embedding(const SearchItems& query) const;
  void embed_query(const SharedRequest& request);
  void read(const SharedRequest& request, bool may_wait);
  void read_when_embedded(const SharedRequest& request, Backlog backlog);
  std::vector<Item> items_for(const ItemView& view, const Request& request) const;

  Services& services_;
  VectorGraphs graphs_;
  RecentQueries recent_queries_;
  std::optional<Transport> transport_;
  std::optional<EmbeddingWorker> embedding_;  // none without an embedder
};

}  // namespace respool
