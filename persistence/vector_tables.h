#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "persistence/projection.h"

// Revisions' vectors as rows, and the queue of revisions that await the embedder. `ns` is always an
// ItemRows::id. Everything throws StorageError or DecodeError.
namespace respool {

/// One namespace's vectors from one model. No others may be compared with them.
struct VectorSet {
  std::string id;
  std::string model;
  std::size_t dimensions = 0;
  std::size_t count = 0;  // of revisions

  static VectorSet of(const Transaction& txn, std::string_view ns, std::string_view model,
                      std::size_t dimensions);
  /// None is empty.
  static std::vector<VectorSet> all_in(const Transaction& txn, std::string_view ns);
  /// The sets that have grown large enough to have a graph.
  static std::vector<VectorSet> all_large(const Transaction& txn);

  std::string_view ns() const { return std::string_view(id).substr(0, sizeof(std::uint64_t)); }

  /// A revision has one vector for each of its texts. `floats` and `codes` hold them end to end.
  void add(Transaction& txn, std::uint64_t version, std::string_view floats, std::string_view codes);
  void remove(Transaction& txn, std::uint64_t version);
  /// Empty if the revision has none.
  std::string_view floats(const Transaction& txn, std::uint64_t version) const;
  std::string_view codes(const Transaction& txn, std::uint64_t version) const;
  /// Visits the revisions above `after`, oldest first, while `visit` returns true.
  void for_each_code(const Transaction& txn, std::uint64_t after,
                     const std::function<bool(std::uint64_t version, std::string_view codes)>& visit) const;

  /// Empty if none was saved, or it is damaged.
  std::string_view saved_graph(const Transaction& txn) const;
  void save_graph(Transaction& txn, std::string_view links) const;
};
BOOST_DESCRIBE_STRUCT(VectorSet, (), (id, model, dimensions, count))

/// Below this many revisions, a scan takes about as long as a walk through a graph.
inline constexpr std::size_t kLargeVectorSet = 8192;

namespace embedding_queue {

/// The model that revisions are queued for; empty if there is no embedder.
std::string model(const Transaction& txn);
/// Also empties the queue.
void set_model(Transaction& txn, std::string_view model);
/// The length of the vectors that `model` gave first.
std::optional<std::size_t> dimensions(const Transaction& txn, std::string_view model);
/// The same; if it has given none, that becomes `proposed`.
std::size_t settle_dimensions(Transaction& txn, std::string_view model, std::size_t proposed);

void add(Transaction& txn, std::string_view ns, std::uint64_t version);
/// Whether it was there.
bool remove(Transaction& txn, std::string_view ns, std::uint64_t version);
/// The lowest version above `after` that waits.
std::optional<std::uint64_t> first(const Transaction& txn, std::string_view ns, std::uint64_t after = 0);
std::optional<std::uint64_t> last(const Transaction& txn, std::string_view ns);
/// The next namespace in which something waits, going round to the first after the last.
std::optional<std::string> namespace_after(const Transaction& txn, std::string_view ns);

}  // namespace embedding_queue

/// The id of every namespace of every space.
std::vector<std::string> all_namespace_ids(const Transaction& txn);

}  // namespace respool
