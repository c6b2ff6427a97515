#pragma once

#include "persistence/item_queries.h"

namespace respool {

/// Returns whether to go on.
using NamespaceVisitor = std::function<bool(const ItemRows&)>;

/// Which items a search is about. The store's own follows a prefix and a filter; fact memory has another.
struct Selection {
  /// Visits each of the namespaces once.
  std::function<void(const ItemView&, const NamespaceVisitor&)> for_each_namespace;
  std::function<bool(const ItemRow&)> admits;

  // The rest may be left out.

  /// The one namespace that it visits, if that is known, so that it waits for the writes of no other.
  Labels only;
  /// What an item's age runs from, if not its last put.
  std::function<Time(const ItemRow&)> time_of;
  /// Whether hybrid scores are `absolute_scores`.
  bool scores_absolutely = false;
  /// For a query that sets no threshold, where there are vectors to judge by.
  std::optional<double> usual_threshold;
  /// Whether a recent search may have had the same query, so that its vector can serve.
  bool may_repeat = false;
  /// Adds to the page, from the view that it was read in.
  std::function<void(const ItemView&, std::vector<Item>&)> complete;
};

}  // namespace respool
