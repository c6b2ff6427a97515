#pragma once

#include "actors/store/selection.h"
#include "actors/store/vector_graphs.h"
#include "persistence/item_queries.h"

// The searches that score items. Each returns the best `offset + limit` that pass the filter, best first,
// and throws StorageError or DecodeError.
namespace respool {

/// A namespace of a search's, with those of its vectors that may be compared with the query's.
struct SearchedNamespace {
  ItemRows rows;
  std::optional<VectorSet> vectors;
};

/// A query's vector, of length 1.
class QueryVector {
 public:
  explicit QueryVector(std::span<const float> vector);

  const std::string& code() const { return code_; }
  /// The cosine with the closest of a revision's vectors, from their codes or their floats; kNoScore if it
  /// has none.
  float estimate(std::string_view codes) const;
  float exact(std::string_view floats) const;

 private:
  std::vector<float> unit_;
  std::string code_;
};

struct RankedSearch {
  const ItemView& view;
  const SearchItems& query;
  const Selection& selection;
  std::vector<SearchedNamespace> namespaces;
  QueryVector vector;

  std::size_t wanted() const { return query.offset + query.limit; }
  Moment moment() const { return {view.now, query.as_of}; }
};

/// Scores every item: by keywords, vectors or both, and by recency.
std::vector<Item> search_by_scan(const RankedSearch& search);

/// By cosine alone. It reads only the items that come close, and uses a graph where there is one.
std::vector<Item> search_nearest(const RankedSearch& search, const VectorGraphs& graphs);

}  // namespace respool
