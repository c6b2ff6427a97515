#pragma once

#include <list>
#include <mutex>
#include <stop_token>

#include "graph/stream/follower.h"

namespace respool {

/// The live end of a thread's stream. It puts the thread's events and its models' tokens in one order, and
/// passes them to the followers: an event's moments when it is on disk, and a token at once, on the thread
/// that received it, unless such moments are waiting ahead of it. Any thread may call it.
class Feed {
 public:
  /// Keeps tokens out while the thread's actor logs an event or adds a follower. The tokens so far must be
  /// logged first, so that the log has everything in the order of its ids.
  class Hold {
   public:
    explicit Hold(Feed& feed) : feed_(feed), lock_(feed.mutex_) {}

    std::vector<TokensStreamed> take_tokens();
    /// The log has reached `position`, with an event that has these moments.
    void advance(std::uint64_t position, const Moments& moments = {});
    void add(const FollowerPtr& follower, Topics topics);

    /// Lets go of the followers that are not cleared for a thread with this metadata, for the caller to
    /// finish.
    std::vector<FollowerPtr> take_uncleared(std::string_view metadata);

    Topics topics() const { return feed_.topics_; }
    bool has_watcher() const;
    bool has_undurable() const { return !feed_.undurable_.empty(); }

   private:
    Feed& feed_;
    std::scoped_lock<std::mutex> lock_;
  };

  /// How many tokens wait to be logged, with this one; 0 if it came too late. `head` names its message.
  std::size_t add_token(const TokensStreamed& head, const std::shared_ptr<const Scene>& scene,
                        std::string piece, const std::stop_token& cancellation);
  /// The log is on disk up to `position`.
  void release(std::uint64_t position);
  /// Drops what is not on disk.
  void discard();
  /// Lets go of the followers, for the caller to finish.
  std::vector<FollowerPtr> take_followers();

 private:
  struct Entry {
    std::weak_ptr<Follower> follower;
    Topics topics;
  };

  void pass_on(const MomentPtr& moment);
  void forget_the_gone();

  std::mutex mutex_;
  std::vector<Entry> followers_;
  Topics topics_;  // of them all
  std::uint64_t position_ = 0;
  std::list<MomentPtr> undurable_;  // and the tokens behind them; a list, since they leave a few at a time
  std::vector<TokensStreamed> unlogged_;
  std::size_t unlogged_count_ = 0;
};

}  // namespace respool
