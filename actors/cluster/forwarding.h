#pragma once

#include <unordered_map>

#include "actors/cluster/frames.h"
#include "actors/cluster/links.h"
#include "actors/gateway_actor.h"
#include "graph/stream/follower.h"

namespace respool {

/// The letters that this node cannot open: those on their way to their streams' owners, and those that wait
/// for there to be one. Any thread may call it.
class Forwarding {
 public:
  Forwarding(Gateway& gateway, Links& links) : gateway_(gateway), links_(links) {}

  /// Holds it if there is no link to `owner`.
  void forward(const LetterPtr& letter, NodeId owner);
  /// Routes it again shortly, or refuses it if it has waited for too long.
  void hold(const LetterPtr& letter);
  bool may_hold(const Letter& letter) const;
  /// Throws DecodeError.
  void take(NodeId from, const Frame& frame);
  /// See Links::Handlers.
  void lose(NodeId node, std::uint64_t unsent);

  void retry_held();
  /// Tells the owners of the followers that have gone meanwhile.
  void forget_the_gone();
  /// Refuses what it holds, and all that it is given from now on.
  void stop();

 private:
  struct Call {
    NodeId owner = 0;
    std::uint64_t place = 0;  // in the link
    StreamKey stream;
    LetterPtr letter;                  // until it is answered
    std::weak_ptr<Follower> follower;  // once it is open, and until it closes
    bool is_followed = false;
    std::shared_ptr<const Scene> scene;
  };

  void take_for_letter(std::unique_lock<std::mutex> lock, Call& call, const Frame& frame);
  void take_for_follower(std::unique_lock<std::mutex> lock, Call& call, const Frame& frame);

  Gateway& gateway_;
  Links& links_;
  std::mutex mutex_;
  std::uint64_t last_call_ = 0;
  std::unordered_map<std::uint64_t, Call> calls_;
  std::vector<LetterPtr> held_;
  std::atomic<bool> is_stopped_ = false;
};

}  // namespace respool
