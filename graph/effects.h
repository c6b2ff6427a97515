#pragma once

#include "graph/attempt.h"

// What the log says about a node's calls to the outside.
namespace respool {

/// The request as a person would want to read it later. It holds no value of a memory.
Effect record_of(const Request& request, const Mask& mask);

/// What is recorded of a read: each item's place and version, with what a later read would not find again.
Blob references_to(std::span<const Item> items);
/// The same as items with no value. Empty for anything that is no list of references.
std::vector<Item> items_referred_to(const Blob& references);

/// The revisions that a store call read or wrote, with no values.
std::vector<Item> items_named_by(EffectKind kind, const Effect& effect);
/// Those that a read returned and that are not among its `items`, because they have been erased since.
std::vector<Item> erased_items(const Effect& read);

/// Stands for an item, in any version, in ItemsRecalled and in the index of runs.
std::uint64_t mark_of(const ItemKey& item);
/// None if the read returned no item.
std::optional<ItemsRecalled> recalled_by(const RunId& run, const Effect& read);

}  // namespace respool
