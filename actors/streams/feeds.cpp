#include "actors/streams/feeds.h"

#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include "graph/stream/feed.h"

namespace respool {

struct Feeds::Table {
  std::mutex mutex;
  boost::unordered_flat_map<StreamKey, std::weak_ptr<Feed>> feeds;
};

Feeds::Feeds() : table_(std::make_shared<Table>()) {}

std::shared_ptr<Feed> Feeds::find(const StreamKey& thread) const {
  const std::scoped_lock lock(table_->mutex);
  if (table_->feeds.empty()) return nullptr;
  const auto found = table_->feeds.find(thread);
  return found == table_->feeds.end() ? nullptr : found->second.lock();
}

std::shared_ptr<Feed> Feeds::open(const StreamKey& thread) {
  std::shared_ptr<Feed> feed(new Feed(), [table = table_, thread](Feed* unused) {
    delete unused;
    const std::scoped_lock lock(table->mutex);
    const auto found = table->feeds.find(thread);
    if (found != table->feeds.end() && found->second.expired()) table->feeds.erase(found);
  });
  const std::scoped_lock lock(table_->mutex);
  table_->feeds[thread] = feed;
  return feed;
}

void Feeds::move_followers(const std::function<bool(const StreamKey&)>& leaving) {
  std::vector<std::shared_ptr<Feed>> feeds;
  {
    const std::scoped_lock lock(table_->mutex);
    for (const auto& [thread, feed] : table_->feeds) {
      if (leaving(thread)) feeds.push_back(feed.lock());
    }
  }
  std::erase(feeds, nullptr);
  for (const auto& feed : feeds) {
    for (const FollowerPtr& follower : feed->take_followers()) follower->move_on();
  }
}

}  // namespace respool
