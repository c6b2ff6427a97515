#pragma once

#include <span>

#include "persistence/item_tables.h"

namespace respool {

/// What search keeps beside the rows, in the same transaction.
class ItemIndex {
 public:
  virtual ~ItemIndex() = default;

  /// Becomes ItemRow::terms.
  virtual std::string terms_of(const ItemPut& put) = 0;
  virtual void added(Transaction& txn, const ItemRows& rows, const ItemPut& put) = 0;
  /// The revision is no longer its item's value, but reads as of its time still see it.
  virtual void replaced(Transaction& txn, const ItemRows& rows, std::uint64_t version) = 0;
  /// Nothing may be kept of the revision.
  virtual void removed(Transaction& txn, const ItemRows& rows, std::uint64_t version) = 0;
};

void project_items(Transaction& txn, std::span<const Record> records, ItemIndex& index);

}  // namespace respool
