#include "graph/stream/follower.h"

#include <utility>

#include "events/limits.h"

namespace respool {

void Follower::join(Place place) {
  const std::scoped_lock lock(mutex_);
  place_ = std::move(place);
  read_through_ = place_.after;
  unread_.clear();
  awaits_past_ = true;
  is_behind_ = false;
  wake_ = [self = weak_from_this()] {
    const FollowerPtr follower = self.lock();
    if (!follower) return;
    const std::scoped_lock woken(follower->mutex_);
    follower->awaits_room_ = false;
    follower->read_on();
  };
}

void Follower::open() {
  const std::scoped_lock lock(mutex_);
  if (!is_closed_ && !std::exchange(is_open_, true)) on_open(place_.run);
}

void Follower::catch_up(Past past) {
  const std::scoped_lock lock(mutex_);
  if (!past.is_whole) {
    unread_.clear();
    is_behind_ = true;
  }
  unread_.insert(unread_.begin(), past.moments.begin(), past.moments.end());
  awaits_past_ = false;
  is_in_past_ = true;
  read_on();
}

void Follower::offer(const MomentPtr& moment) {
  const std::scoped_lock lock(mutex_);
  const bool is_wanted = moment->id > place_.live_after && is_about(*moment, place_.run, place_.topics);
  if (!is_wanted || is_behind_ || is_closed_ || is_finishing_) return;
  is_behind_ = unread_.size() >= kMaxUnreadMoments;
  if (!is_behind_) unread_.push_back(moment);
  read_on();
}

void Follower::finish(std::optional<Error> error) {
  const std::scoped_lock lock(mutex_);
  if (!is_open_ || awaits_past_) return close(error);
  if (std::exchange(is_finishing_, true)) return;
  last_error_ = std::move(error);
  read_on();
}

void Follower::move_on() {
  const std::scoped_lock lock(mutex_);
  if (!is_open_)
    return close(Error{Code::unavailable, "the thread has moved; the request may have taken effect"});
  is_behind_ = true;
  read_on();
}

void Follower::relay_open(Place place) {
  const std::scoped_lock lock(mutex_);
  place_ = std::move(place);
  read_through_ = place_.after;
  awaits_past_ = is_behind_ = false;
  if (!is_closed_ && !std::exchange(is_open_, true)) on_open(place_.run);
}

void Follower::relay_moment(const StreamMoment& moment, StreamId after) {
  const std::scoped_lock lock(mutex_);
  if (is_closed_) return;
  if (std::exchange(place_.after, after) != after) read_through_ = after;
  pass_on(moment);
}

void Follower::relay_caught_up() {
  const std::scoped_lock lock(mutex_);
  if (!is_closed_) on_caught_up();
}

void Follower::relay_when_room(const std::function<void()>& then) {
  const std::scoped_lock lock(mutex_);
  if (!is_closed_ && has_room(then)) then();
}

void Follower::pass_on(const StreamMoment& moment) {
  on_moment(moment);
  read_through_ = std::max(read_through_, moment.id + kSlotsPerMoment - 1);
  if (place_.run && moment.topic == Topic::run_ended) close(std::nullopt);
}

bool Follower::is_about(const StreamMoment& moment, const RunId& run, Topics topics) {
  return topics.has(moment.topic) && (!run || (moment.scene->run && moment.scene->run->id == run));
}

void Follower::read_on() {
  if (awaits_past_ || awaits_room_ || is_closed_) return;
  while (!unread_.empty()) {
    awaits_room_ = !has_room(wake_);
    if (awaits_room_) return;
    const MomentPtr moment = std::move(unread_.front());
    unread_.pop_front();
    pass_on(*moment);
    if (is_closed_) return;
  }
  if (is_finishing_) return close(last_error_);
  if (is_behind_) {
    awaits_past_ = true;
    return place_.rejoin(shared_from_this(), read_through_);
  }
  if (std::exchange(is_in_past_, false)) on_caught_up();
}

void Follower::close(const std::optional<Error>& error) {
  unread_.clear();
  if (!std::exchange(is_closed_, true)) on_close(error);
}

}  // namespace respool
