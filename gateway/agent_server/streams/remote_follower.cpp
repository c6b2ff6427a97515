#include "gateway/agent_server/streams/remote_follower.h"

namespace respool {

namespace {

Interest with_clearance(Interest interest, const Caller& caller) {
  interest.clearance = caller.clearance;
  return interest;
}

}  // namespace

RemoteFollower::RemoteFollower(const Exchange& exchange, Interest interest, bool outlasts_runs)
    : Follower(with_clearance(std::move(interest), exchange.caller)),
      responder_(exchange.responder),
      access_(exchange.access) {
  if (outlasts_runs && access_.is_locked() && !exchange.caller.clearance)
    credentials_ = http::Request{.headers = exchange.request.headers};
}

void RemoteFollower::begin_events(http::Fields headers, std::function<void()> on_disconnect) {
  responder_->begin_events(std::move(headers));
  responder_->on_disconnect([self = shared_from_this(), gone = std::move(on_disconnect)] {
    if (gone) gone();
  });
}

/// A key that has been revoked, or a token that has run out, gets no further run or edit.
void RemoteFollower::on_moment(const StreamMoment& moment) {
  if (credentials_ && (moment.topic == Topic::run_began || !moment.scene->run)) {
    if (const Result<Caller> caller = access_.identify(*credentials_); !caller)
      return on_close(caller.error());
  }
  write_moment(moment);
}

void RemoteFollower::on_close(const std::optional<Error>& error) {
  if (error) {
    responder_->respond(response_for(*error));  // unless the events have begun
    responder_->send_event("error", to_text(failure_of(*error)));
  }
  responder_->end_events();
}

}  // namespace respool
