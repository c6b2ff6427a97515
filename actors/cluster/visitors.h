#pragma once

#include "actors/cluster/frames.h"
#include "actors/cluster/links.h"
#include "actors/letter.h"

namespace respool {

/// The letters that other nodes forward here, and the stand-ins that follow threads for their readers. Any
/// thread may call it.
class Visitors {
 public:
  explicit Visitors(Links& links) : links_(links) {}

  /// The letter, with its reply and its follower led back to `from`. Throws DecodeError.
  LetterPtr unpack(NodeId from, const Frame& frame);
  /// What a node says of its follower.
  void take(NodeId from, const Frame& frame);
  void lose(NodeId node);

  /// If it is a stand-in's request to join again, has the reader's own node do that, and returns true.
  static bool send_home(Letter& letter);

 private:
  class StandIn;
  using Visit = std::pair<NodeId, std::uint64_t>;

  std::shared_ptr<StandIn> let_go(const Visit& visit);

  Links& links_;
  std::mutex mutex_;
  std::map<Visit, std::shared_ptr<StandIn>> stand_ins_;
};

}  // namespace respool
