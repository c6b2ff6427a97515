#pragma once

#include <memory>

#include "events/stream.h"

namespace respool {

class Feed;

/// The feeds that are in use. A feed outlives its thread's actor for as long as it has followers, so a thread
/// that is only being watched need not stay in memory. Any thread may call it.
class Feeds {
 public:
  Feeds();

  /// Null if the thread has none.
  std::shared_ptr<Feed> find(const StreamKey& thread) const;
  /// A new one, in place of any other.
  std::shared_ptr<Feed> open(const StreamKey& thread);
  /// Has the followers of the threads that are `leaving` this node join them again.
  void move_followers(const std::function<bool(const StreamKey&)>& leaving);

 private:
  struct Table;
  std::shared_ptr<Table> table_;
};

}  // namespace respool
