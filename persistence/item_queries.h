#pragma once

#include "persistence/item_tables.h"

// The reads of long-term memory that need no ranking. Each throws StorageError or DecodeError.
namespace respool {

/// One consistent view of one space.
struct ItemView {
  const Transaction& txn;
  const std::string& space;
  Time now;
};

std::optional<Item> read_items(const ItemView& view, const GetItem& query);
std::vector<Item> read_items(const ItemView& view, const ItemHistory& query);
std::vector<Item> read_items(const ItemView& view, const NamespaceHistory& query);
std::vector<Item> read_items(const ItemView& view, const FetchRevisions& query);
std::vector<Labels> read_items(const ItemView& view, const ListNamespaces& query);
std::vector<Difference> read_items(const ItemView& view, const DiffItems& query);
ChangePage read_items(const ItemView& view, const FollowChanges& query);

/// A put that brings `row` back, vectors and all.
ItemPut put_restoring(const ItemRow& row);
/// A put of another value for the item of `row`, which keeps its time to live and the way it is indexed.
ItemPut put_in_place_of(const ItemRow& row, std::string value);

/// The put, or with no value the deletion, that takes a change back, and the version that it expects.
struct Reversal {
  ItemPut put;
  std::uint64_t if_version = 0;
};
Reversal reversal_of(const ItemView& view, const UndoChange& undo);

}  // namespace respool
