#pragma once

#include <deque>
#include <mutex>

#include "events/clearance.h"
#include "graph/stream/moment.h"

namespace respool {

class Follower;
using FollowerPtr = std::shared_ptr<Follower>;
/// Asks for a follower to be joined again, after the given id.
using Rejoin = std::function<void(const FollowerPtr&, StreamId)>;

/// What a follower asks for.
struct Interest {
  Topics topics;                  // besides the beginnings and ends of runs
  bool takes_run_topics = false;  // adds those of its run's own modes
  std::optional<StreamId> after;  // by default a run from its start, and a thread from now on
  bool replays_last_run = false;  // of a thread, when there is no `after`
  bool needs_thread = true;       // if not, it may wait for a thread that does not exist yet
  bool is_watcher = false;        // it only waits for a run to stop; see ThreadStreams::follow
  ClearancePtr clearance;         // the stream ends when the thread is out of its reach
};

/// Moments from the log. They begin with the tokens of any message that was under way at the first.
struct Past {
  Moments moments;
  bool is_whole = true;  // if not, there were more than a follower holds
};

/// One reader of a thread's stream, which it gets in order and at its own pace. Moments wait here until the
/// reader has room. Past kMaxUnreadMoments they are let go, and read from the log when it has caught up, so
/// a slow reader holds up nothing and holds little. Any thread may call it. Its connection owns it.
class Follower : public std::enable_shared_from_this<Follower> {
 public:
  explicit Follower(Interest interest) : interest_(std::move(interest)) {}
  virtual ~Follower() = default;

  const Interest& interest() const { return interest_; }

  struct Place {
    std::shared_ptr<const void> feed;  // lives as long as it has followers
    RunId run;
    Topics topics;
    StreamId after = 0;       // frames up to this one are not sent
    StreamId live_after = 0;  // moments up to this one come by `catch_up`
    Rejoin rejoin;
  };

  /// Starts taking live moments, which wait for `catch_up`.
  void join(Place place);
  /// When all that came before the joining is on disk.
  void open();
  void catch_up(Past past);
  void offer(const MomentPtr& moment);
  /// Ends the stream, once what waits has been read.
  void finish(std::optional<Error> error);

  /// The thread's actor is leaving this node. The follower joins again, wherever that now is.
  void move_on();

  // If the thread is on another node, a stand-in follows it there, and these pass on the calls that it gets.

  void relay_open(Place place);
  /// Frames up to `after` are not sent.
  void relay_moment(const StreamMoment& moment, StreamId after);
  void relay_caught_up();
  /// Calls `then` when the reader has room.
  void relay_when_room(const std::function<void()>& then);

  static bool is_about(const StreamMoment& moment, const RunId& run, Topics topics);

 protected:
  // These are called one at a time.
  virtual void on_open(const RunId& run) = 0;
  virtual void on_moment(const StreamMoment& moment) = 0;
  /// Each time that the past has been read.
  virtual void on_caught_up() {}
  /// The last call, which may also be the first.
  virtual void on_close(const std::optional<Error>& error) = 0;
  /// If there is none, calls `then` later, from no call of this follower's, when there may be.
  virtual bool has_room(const std::function<void()>& then) = 0;

  /// Whether the reader lacks the frame `id`. A moment may be one that it has, in whole or in part.
  bool lacks(StreamId id) const { return id > place_.after; }
  StreamId after() const { return place_.after; }

 private:
  void read_on();
  void pass_on(const StreamMoment& moment);
  void close(const std::optional<Error>& error);

  const Interest interest_;
  std::mutex mutex_;
  Place place_;
  std::deque<MomentPtr> unread_;
  StreamId read_through_ = 0;
  std::function<void()> wake_;
  std::optional<Error> last_error_;
  bool is_open_ = false;
  bool awaits_past_ = false;
  bool is_in_past_ = false;
  bool awaits_room_ = false;
  bool is_behind_ = false;  // moments after those in `unread_` were let go
  bool is_finishing_ = false;
  bool is_closed_ = false;
};

}  // namespace respool
