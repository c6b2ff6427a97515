#include "persistence/vector_tables.h"

#include "persistence/rows.h"

// The tables:
//   vector_sets:      namespace, hash of model and dimensions -> VectorSet; the key is the set's id
//   vectors:          set, version -> floats
//   vector_codes:     set, version -> codes, with no checksum: they only choose which floats are read
//   vector_graphs:    set -> links, or nothing until they are first saved
//   embedding_queue:  namespace, version -> nothing
// Two kinds of row in `cursors` hold the embedder's name and each embedder's dimensions.
namespace respool {
namespace {

constexpr std::string_view kEmbedderRow = "embedder";

std::string revision_key(std::string_view prefix, std::uint64_t version) {
  return std::string(prefix) + ordered(version);
}

std::string hashed_key(std::string_view prefix, std::string_view text, std::uint64_t seed) {
  return revision_key(prefix, XXH3_64bits_withSeed(text.data(), text.size(), seed));
}

std::optional<std::uint64_t> version_under(std::string_view prefix, const std::optional<Row>& row) {
  if (!row || !row->key.starts_with(prefix)) return std::nullopt;
  return leading_number(row->key.substr(prefix.size()));
}

std::optional<VectorSet> stored_set(const Transaction& txn, std::string_view id) {
  const auto row = txn.get(derived_tables::kVectorSets, id);
  return row ? std::optional(unseal(*row).read<VectorSet>()) : std::nullopt;
}

}  // namespace

VectorSet VectorSet::of(const Transaction& txn, std::string_view ns, std::string_view model,
                        std::size_t dimensions) {
  const std::string id = hashed_key(ns, model, dimensions);
  return stored_set(txn, id).value_or(VectorSet{id, std::string(model), dimensions});
}

std::vector<VectorSet> VectorSet::all_in(const Transaction& txn, std::string_view ns) {
  std::vector<VectorSet> sets;
  Cursor cursor = txn.cursor(derived_tables::kVectorSets);
  for (auto row = cursor.at_or_after(ns); row && row->key.starts_with(ns); row = cursor.next())
    sets.push_back(unseal(row->value).read<VectorSet>());
  return sets;
}

std::vector<VectorSet> VectorSet::all_large(const Transaction& txn) {
  std::vector<VectorSet> sets;
  Cursor cursor = txn.cursor(derived_tables::kVectorGraphs);
  for (auto row = cursor.at_or_after(ordered(0)); row; row = cursor.next()) {
    if (auto set = stored_set(txn, row->key)) sets.push_back(std::move(*set));
  }
  return sets;
}

void VectorSet::add(Transaction& txn, std::uint64_t version, std::string_view floats,
                    std::string_view codes) {
  txn.put(derived_tables::kVectors, revision_key(id, version), seal(floats));
  txn.put(derived_tables::kVectorCodes, revision_key(id, version), codes);
  ++count;
  txn.put(derived_tables::kVectorSets, id, seal(*this));
  if (count == kLargeVectorSet && !txn.get(derived_tables::kVectorGraphs, id))
    txn.put(derived_tables::kVectorGraphs, id, {});
}

void VectorSet::remove(Transaction& txn, std::uint64_t version) {
  if (codes(txn, version).empty()) return;
  txn.erase(derived_tables::kVectors, revision_key(id, version));
  txn.erase(derived_tables::kVectorCodes, revision_key(id, version));
  if (--count > 0) return txn.put(derived_tables::kVectorSets, id, seal(*this));
  txn.erase(derived_tables::kVectorSets, id);
  txn.erase(derived_tables::kVectorGraphs, id);
}

std::string_view VectorSet::floats(const Transaction& txn, std::uint64_t version) const {
  const auto row = txn.get(derived_tables::kVectors, revision_key(id, version));
  return row ? unseal(*row).read_bytes() : std::string_view();
}

std::string_view VectorSet::codes(const Transaction& txn, std::uint64_t version) const {
  return txn.get(derived_tables::kVectorCodes, revision_key(id, version)).value_or(std::string_view());
}

void VectorSet::for_each_code(const Transaction& txn, std::uint64_t after,
                              const std::function<bool(std::uint64_t, std::string_view)>& visit) const {
  Cursor cursor = txn.cursor(derived_tables::kVectorCodes);
  auto row = cursor.at_or_after(revision_key(id, after + 1));
  for (; const auto version = version_under(id, row); row = cursor.next()) {
    if (!visit(*version, row->value)) return;
  }
}

std::string_view VectorSet::saved_graph(const Transaction& txn) const try {
  return unseal(txn.get(derived_tables::kVectorGraphs, id).value_or(std::string_view())).read_bytes();
} catch (const DecodeError&) {
  return {};
}

void VectorSet::save_graph(Transaction& txn, std::string_view links) const {
  if (txn.get(derived_tables::kVectorGraphs, id)) txn.put(derived_tables::kVectorGraphs, id, seal(links));
}

namespace embedding_queue {

std::string model(const Transaction& txn) {
  return std::string(txn.get(derived_tables::kCursors, kEmbedderRow).value_or(std::string_view()));
}

void set_model(Transaction& txn, std::string_view model) {
  txn.put(derived_tables::kCursors, kEmbedderRow, model);
  txn.clear(derived_tables::kEmbeddingQueue);
}

std::optional<std::size_t> dimensions(const Transaction& txn, std::string_view model) {
  const auto row = txn.get(derived_tables::kCursors, hashed_key("dimensions", model, 0));
  return row ? std::optional(leading_number(*row)) : std::nullopt;
}

std::size_t settle_dimensions(Transaction& txn, std::string_view model, std::size_t proposed) {
  if (const auto settled = dimensions(txn, model)) return *settled;
  txn.put(derived_tables::kCursors, hashed_key("dimensions", model, 0), ordered(proposed));
  return proposed;
}

void add(Transaction& txn, std::string_view ns, std::uint64_t version) {
  txn.put(derived_tables::kEmbeddingQueue, revision_key(ns, version), {});
}

bool remove(Transaction& txn, std::string_view ns, std::uint64_t version) {
  if (!txn.get(derived_tables::kEmbeddingQueue, revision_key(ns, version))) return false;
  txn.erase(derived_tables::kEmbeddingQueue, revision_key(ns, version));
  return true;
}

std::optional<std::uint64_t> first(const Transaction& txn, std::string_view ns, std::uint64_t after) {
  return version_under(ns,
                       txn.cursor(derived_tables::kEmbeddingQueue).at_or_after(revision_key(ns, after + 1)));
}

std::optional<std::uint64_t> last(const Transaction& txn, std::string_view ns) {
  return version_under(ns, txn.cursor(derived_tables::kEmbeddingQueue).before(revision_key(ns, UINT64_MAX)));
}

std::optional<std::string> namespace_after(const Transaction& txn, std::string_view ns) {
  Cursor cursor = txn.cursor(derived_tables::kEmbeddingQueue);
  auto row = cursor.at_or_after(revision_key(ns, UINT64_MAX));
  if (!row) row = cursor.at_or_after(ordered(0));
  return row ? std::optional(ordered(leading_number(row->key))) : std::nullopt;
}

}  // namespace embedding_queue

std::vector<std::string> all_namespace_ids(const Transaction& txn) {
  std::vector<std::string> ids;
  Cursor cursor = txn.cursor(derived_tables::kNamespaces);
  for (auto row = cursor.at_or_after(std::string(1, '\0')); row; row = cursor.next())
    ids.emplace_back(row->value);
  return ids;
}

}  // namespace respool
