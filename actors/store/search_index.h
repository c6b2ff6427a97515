#pragma once

#include "models/embedder.h"
#include "persistence/vector_tables.h"

// Keeps search's rows in step with the items. search_index.cpp also holds `item_projection`, which writes
// each revision's keywords and the caller's vector, and queues the revision for the embedder.
namespace respool {

/// Stores one revision's vectors, which have length 1 and the same dimensions.
void store_vectors(Transaction& txn, std::string_view ns, std::string_view model, std::uint64_t version,
                   std::span<const Vector> vectors);

/// Makes `model` the embedder, or none if it is empty. A model that is new has every revision queued for it,
/// and the vectors of the one before are dropped.
void adopt_embedder(Transaction& txn, const std::string& model);

}  // namespace respool
