#pragma once

#include "graph/stream/follower.h"
#include "http/server.h"

namespace respool {

/// A follower at the other end of a connection.
class RemoteFollower : public Follower {
 public:
  RemoteFollower(http::ResponderPtr responder, Interest interest)
      : Follower(std::move(interest)), responder_(std::move(responder)) {}

 protected:
  http::Responder& responder() const { return *responder_; }

  /// Starts the server-sent events, and makes the connection this follower's owner.
  void begin_events(http::Fields headers, std::function<void()> on_disconnect = nullptr) {
    responder_->begin_events(std::move(headers));
    responder_->on_disconnect([self = shared_from_this(), gone = std::move(on_disconnect)] {
      if (gone) gone();
    });
  }

 private:
  bool has_room(const std::function<void()>& then) final { return responder_->has_room(then); }

  const http::ResponderPtr responder_;
};

}  // namespace respool
