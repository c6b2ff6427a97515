#pragma once

#include "gateway/exchange.h"
#include "graph/stream/follower.h"

namespace respool {

/// A follower at the other end of a connection.
class RemoteFollower : public Follower {
 public:
  RemoteFollower(const Exchange& exchange, Interest interest, bool outlasts_runs);

 protected:
  virtual void write_moment(const StreamMoment& moment) = 0;
  /// The data of the event that says why the stream ends early.
  virtual Json failure_of(const Error& error) const = 0;

  http::Responder& responder() const { return *responder_; }
  /// Starts the server-sent events, and makes the connection this follower's owner.
  void begin_events(http::Fields headers, std::function<void()> on_disconnect = nullptr);

 private:
  void on_moment(const StreamMoment& moment) final;
  void on_close(const std::optional<Error>& error) final;
  bool has_room(const std::function<void()>& then) final { return responder_->has_room(then); }

  const http::ResponderPtr responder_;
  Access& access_;
  std::optional<http::Request> credentials_;  // of a stream that could outlast them
};

}  // namespace respool
