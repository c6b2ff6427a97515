#pragma once

#include <set>

#include "actors/store/store.h"
#include "events/recording.h"
#include "graph/run/host.h"

namespace respool {

/// What a fork is made from.
struct ForkOrigin {
  Store& store;
  std::string space;
  const Recording& recording;
  std::size_t event = 0;  // the index of the one that saved its checkpoint
};

/// Long-term memory as a fork sees it: as it was at the fork's checkpoint, with the fork's own writes. A
/// namespace is read in the real store until the fork first writes to it; it is then copied to the scratch
/// store. Its calls block, and one thread at a time may make them.
class ScratchMemory {
 public:
  ScratchMemory(const ForkOrigin& origin, Store& scratch);

  /// A thread from another machine has no memory here, so it gets the items that it is known to have read.
  Result<> prepare();

  Result<Answer> perform(StoreOperation operation, const OutsideCall& call);
  /// From now on, `ns` is the scratch store's.
  Result<> take_over(const Labels& ns);

  /// A JSON array of {"namespace", "key", "before", "after"}, with the values or null.
  Result<std::string> changes();

 private:
  /// Whether reads under `prefix` must go to the scratch store, which then holds all that is under it.
  Result<bool> gather(const Labels& prefix);
  /// Copies what the real store had under `prefix`, or only at it, and is not in the scratch store yet.
  Result<> copy(const Labels& prefix, bool with_children);
  Result<> seed(const ItemKey& at, ItemPut put, std::uint64_t version);

  struct Seeded {
    std::string value;
    std::uint64_t real_version = 0;
    std::uint64_t scratch_version = 0;
  };

  ForkOrigin origin_;
  Store& scratch_;
  Time as_of_;
  std::set<Labels> taken_;
  std::map<std::pair<Labels, std::string>, Seeded> seeded_;
};

}  // namespace respool
