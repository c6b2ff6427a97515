#pragma once

#include <optional>
#include <string>
#include <vector>

#include "events/json.h"
#include "events/memory_events.h"

// What search keeps of an item, given its value and the way that its put asked for it to be indexed.
namespace respool {

/// The model of a caller's vector when the caller names none.
inline constexpr std::string_view kCallersModel = "caller";

inline std::size_t dimensions_of(const Indexing& indexing) {
  return indexing.vector.size() / sizeof(float) / indexing.vector_count;
}

/// Refuses malformed paths, and names the model of a vector that came without one.
Result<Indexing> checked_indexing(Indexing indexing);

/// The error for vectors of two lengths under one model's name.
Error dimension_mismatch(std::string_view model, std::size_t stored, std::size_t given);

/// An item's words and conversation, to be kept in its row. `value` is its JSON text.
std::string encode_keywords(std::string_view value, const Indexing& indexing);

/// Points into what `encode_keywords` wrote.
struct Keywords {
  std::optional<std::string_view> conversation;
  std::string_view terms;
};
BOOST_DESCRIBE_STRUCT(Keywords, (), (conversation, terms))

/// Whether the item is left to the server's embedder. A caller's vector takes its place.
bool wants_embedding(const Indexing& indexing);
/// One text for each vector that the item gets.
std::vector<std::string> texts_to_embed(std::string_view value, const Indexing& indexing);

}  // namespace respool
