#pragma once

#include "events/store_calls.h"
#include "memory/namespace.h"

// What can be asked of a namespace's actor. Each `decide` returns events or an error and does no I/O.
namespace respool {

/// One item's part of a write, checked and ready to log.
struct ItemChange {
  ItemPut put;  // with no value, it deletes
  std::optional<std::uint64_t> if_version;
};

Result<ItemChange> change_of(const PutItem& put);

/// Makes all of the changes, in order, or none.
struct WriteItems {
  using Reply = Written;
  std::vector<ItemChange> changes;
  Origin origin;  // less its messages, which each change names itself
};

struct RefreshItems {
  using Reply = void;
  std::vector<std::string> keys;
};

/// Removes items with their history, and jobs whatever their status; or the whole namespace.
struct EraseItems {
  using Reply = void;
  bool is_whole = false;
  std::vector<std::string> keys;
  std::vector<CallId> jobs;
  std::set<std::string> tasks;  // by hash; one that another job has taken up meanwhile stays
};

Result<MemoryEvents> decide(const Namespace& space, const WriteItems& command);
Result<MemoryEvents> decide(const Namespace& space, const RefreshItems& command);
Result<MemoryEvents> decide(const Namespace& space, const EraseItems& command);

/// Comes before every command, so that none can revive an item whose time is up.
MemoryEvents expire_items(const Namespace& space, Time now);

Result<> check_item_key(const ItemKey& at);
/// Fails with `version_conflict` unless they are the same. Version 0 means that there is no such item.
Result<> check_version(const std::string& key, std::uint64_t actual, std::uint64_t expected);

}  // namespace respool
