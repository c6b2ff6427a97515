#include "graph/stream/feed.h"

#include <algorithm>
#include <utility>

#include "graph/stream/narrator.h"

namespace respool {

std::vector<TokensStreamed> Feed::Hold::take_tokens() {
  feed_.unlogged_count_ = 0;
  return std::exchange(feed_.unlogged_, {});
}

void Feed::Hold::advance(std::uint64_t position, const Moments& moments) {
  feed_.position_ = position;
  feed_.undurable_.insert(feed_.undurable_.end(), moments.begin(), moments.end());
}

void Feed::Hold::add(const FollowerPtr& follower, Topics topics) {
  std::vector<Entry>& followers = feed_.followers_;
  if (followers.size() == followers.capacity()) feed_.forget_the_gone();
  const auto is_it = [&](const Entry& entry) {
    return !entry.follower.owner_before(follower) && !follower.owner_before(entry.follower);
  };
  if (std::ranges::none_of(followers, is_it)) followers.push_back({follower, topics});
  feed_.topics_.add(topics);
}

std::vector<FollowerPtr> Feed::Hold::take_uncleared(std::string_view metadata) {
  std::vector<FollowerPtr> taken;
  std::erase_if(feed_.followers_, [&](const Entry& entry) {
    FollowerPtr follower = entry.follower.lock();
    if (!follower || clears_thread(follower->interest().clearance, metadata)) return false;
    taken.push_back(std::move(follower));
    return true;
  });
  return taken;
}

bool Feed::Hold::has_watcher() const {
  return std::ranges::any_of(feed_.followers_, [](const Entry& entry) {
    const FollowerPtr follower = entry.follower.lock();
    return follower && follower->interest().is_watcher;
  });
}

std::size_t Feed::add_token(const TokensStreamed& head, const std::shared_ptr<const Scene>& scene,
                            std::string piece, const std::stop_token& cancellation) {
  const std::scoped_lock lock(mutex_);
  // Under the lock, so that no token follows the event that ends its call.
  if (cancellation.stop_requested()) return 0;
  if (unlogged_.empty() || unlogged_.back().message != head.message) unlogged_.push_back(head);
  unlogged_.back().pieces.push_back(piece);
  const MomentPtr moment = token_moment(++position_, system_time(), scene, std::move(piece));
  undurable_.empty() ? pass_on(moment) : undurable_.push_back(moment);
  return ++unlogged_count_;
}

void Feed::release(std::uint64_t position) {
  const std::scoped_lock lock(mutex_);
  const auto end = std::ranges::find_if(undurable_, [&](const MomentPtr& moment) {
    return moment->topic != Topic::token && moment->id > last_id_at(position);
  });
  std::for_each(undurable_.begin(), end, [this](const MomentPtr& moment) { pass_on(moment); });
  undurable_.erase(undurable_.begin(), end);
}

void Feed::discard() {
  const std::scoped_lock lock(mutex_);
  undurable_.clear();
  unlogged_.clear();
  unlogged_count_ = 0;
}

std::vector<FollowerPtr> Feed::take_followers() {
  const std::scoped_lock lock(mutex_);
  std::vector<FollowerPtr> taken;
  for (const Entry& entry : std::exchange(followers_, {})) {
    if (FollowerPtr follower = entry.follower.lock()) taken.push_back(std::move(follower));
  }
  topics_ = {};
  return taken;
}

void Feed::pass_on(const MomentPtr& moment) {
  bool is_any_gone = false;
  for (const Entry& entry : followers_) {
    if (const FollowerPtr follower = entry.follower.lock()) follower->offer(moment);
    is_any_gone |= entry.follower.expired();
  }
  if (is_any_gone) forget_the_gone();
}

void Feed::forget_the_gone() {
  std::erase_if(followers_, [](const Entry& entry) { return entry.follower.expired(); });
  topics_ = {};
  for (const Entry& entry : followers_) topics_.add(entry.topics);
}

}  // namespace respool
