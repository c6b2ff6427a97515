#include "actors/store/search_index.h"

#include <cstring>

#include "actors/store/store.h"
#include "memory/search/indexing.h"
#include "memory/search/vectors.h"
#include "persistence/item_projection.h"

namespace respool {
namespace {

class SearchIndex final : public ItemIndex {
 public:
  explicit SearchIndex(const Transaction& txn) : has_embedder_(!embedding_queue::model(txn).empty()) {}

  std::string terms_of(const ItemPut& put) override { return encode_keywords(put.value, put.indexing); }

  void added(Transaction& txn, const ItemRows& rows, const ItemPut& put) override {
    if (has_embedder_ && wants_embedding(put.indexing)) embedding_queue::add(txn, rows.id(), put.version);
    if (put.indexing.vector_model.empty()) return;
    const std::vector<Vector> vectors = put.restores != 0
                                            ? restored_vectors(txn, rows, put)
                                            : unit_vectors(put.indexing.vector, dimensions_of(put.indexing));
    if (!vectors.empty()) store_vectors(txn, rows.id(), put.indexing.vector_model, put.version, vectors);
  }

  /// Its vectors stay, for searches as of its time.
  void replaced(Transaction& /*txn*/, const ItemRows& /*rows*/, std::uint64_t /*version*/) override {}

  void removed(Transaction& txn, const ItemRows& rows, std::uint64_t version) override {
    embedding_queue::remove(txn, rows.id(), version);
    for (VectorSet& set : VectorSet::all_in(txn, rows.id())) set.remove(txn, version);
  }

 private:
  static std::vector<Vector> unit_vectors(std::string_view floats, std::size_t dimensions) {
    std::vector<Vector> vectors;
    Vector vector(dimensions);
    for (const std::size_t bytes = dimensions * sizeof(float); !floats.empty(); floats.remove_prefix(bytes)) {
      std::memcpy(vector.data(), floats.data(), bytes);
      vectors.push_back(unit_vector(vector));
    }
    return vectors;
  }

  static std::vector<Vector> restored_vectors(const Transaction& txn, const ItemRows& rows,
                                              const ItemPut& put) {
    for (const VectorSet& set : VectorSet::all_in(txn, rows.id())) {
      if (const std::string_view floats = set.floats(txn, put.restores); !floats.empty())
        return unit_vectors(floats, set.dimensions);
    }
    return {};
  }

  bool has_embedder_;
};

void queue_namespace(Transaction& txn, const std::string& ns, const std::string& model) {
  std::vector<std::uint64_t> versions;
  ItemRows(txn, ns, {}).for_each_revision([&](const ItemRow& row) {
    if (!row.value.empty() && wants_embedding(decode<ItemDetails>(row.details).indexing))
      versions.push_back(row.version);
    return true;
  });
  std::ranges::sort(versions);
  std::vector<VectorSet> sets = VectorSet::all_in(txn, ns);
  for (const std::uint64_t version : versions) {
    bool is_embedded = false;
    for (VectorSet& set : sets) {
      if (set.model != model) set.remove(txn, version);
      is_embedded = is_embedded || !set.codes(txn, version).empty();
    }
    if (!is_embedded) embedding_queue::add(txn, ns, version);
  }
}

}  // namespace

Projection item_projection() {
  return {"items", [](Transaction& txn, std::span<const Record> records) {
            SearchIndex index(txn);
            project_items(txn, records, index);
          }};
}

void store_vectors(Transaction& txn, std::string_view ns, std::string_view model, std::uint64_t version,
                   std::span<const Vector> vectors) {
  std::string floats;
  std::string codes;
  for (const Vector& vector : vectors) {
    floats += float_bytes(vector);
    codes += vector_code(vector);
  }
  VectorSet::of(txn, ns, model, vectors.front().size()).add(txn, version, floats, codes);
}

void adopt_embedder(Transaction& txn, const std::string& model) {
  if (embedding_queue::model(txn) == model) return;
  embedding_queue::set_model(txn, model);
  if (model.empty()) return;
  for (const std::string& ns : all_namespace_ids(txn)) queue_namespace(txn, ns, model);
}

}  // namespace respool
