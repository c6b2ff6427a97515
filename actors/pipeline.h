#pragma once

#include <list>

#include "events/limits.h"
#include "persistence/stream_state.h"

namespace respool {

/// A state that runs ahead of the disk. It gathers events into a record, counts the records in flight,
/// and holds back whatever must wait for them.
template <class State>
class Pipeline {
 public:
  using Event = typename State::Event;

  explicit Pipeline(StreamState<State> stream) : stream_(std::move(stream)) {}

  const State& state() const { return stream_.state; }
  std::size_t weight() const { return stream_.weight; }
  std::uint64_t sequence() const { return stream_.version.sequence; }

  bool is_record_full() const { return open_.events.size() >= kFullRecordBytes; }
  bool can_append() const { return has_open_record() && closed_ - durable_ < kMaxAppendsInFlight; }
  bool is_settled() const { return !has_open_record() && closed_ == durable_; }
  /// Its last record ended the stream, and none has begun it again.
  bool has_ended() const { return sequence() == 0 && closed_ > 0; }
  bool has_waiters() const { return !waiters_.empty(); }

  void add(const Event& event, Time now) {
    if (!has_open_record()) open_.time = now;
    include(event, now);
  }

  /// Starts the stream afresh from `events`, in one record with whatever is added next. The records so far
  /// become void, and events that were not yet in one are dropped.
  void rebase(const std::vector<Timed<Event>>& events, Time now) {
    const StreamVersion last = stream_.version;
    stream_ = {.version = {last.incarnation, last.sequence, last.sequence}};
    open_ = {.time = now};
    for (const auto& [time, event] : events) include(event, time);
  }

  void learn_past(StreamState<State> whole) {
    if (stream_.state.has_past) return;  // it was deleted meanwhile
    stream_.weight += whole.weight;
    add_past(stream_.state, std::move(whole.state));
  }

  struct Closed {
    Record record;
    std::optional<Snapshot> snapshot;
  };

  /// A snapshot comes with the record when the log since the last one outweighs it. So snapshots cost no
  /// more than the log does, and waking reads about as much as the state holds.
  Closed close_record(const StreamKey& key) {
    StreamVersion& version = stream_.version;
    if (version.sequence++ == 0)
      version.incarnation = std::max(open_.time, version.incarnation + Duration(1));
    Closed closed{std::exchange(open_, {})};
    closed.record.stream = key;
    closed.record.version = version;
    ++closed_;
    stream_.tail_bytes += closed.record.events.size();
    if (closed.record.ends_stream) {
      stream_ = {.version = {version.incarnation, 0}};
    } else if (stream_.tail_bytes > std::max(stream_.snapshot_bytes, kLeastTailBytes)) {
      closed.snapshot = snapshot_of(stream_);
      stream_.snapshot_bytes = closed.snapshot->bytes.size();
      stream_.tail_bytes = 0;
    }
    return closed;
  }

  /// Calls `done` when every event so far is on disk, which may be now, and after all earlier waiters.
  void when_durable(std::function<void(const Result<>&)> done) {
    if (is_settled() && waiters_.empty()) return done({});
    waiters_.push_back({closed_ + (has_open_record() ? 1 : 0), std::move(done)});
  }

  /// The oldest record in flight has been synced.
  void on_durable() {
    ++durable_;
    while (!waiters_.empty() && waiters_.front().record <= durable_) {
      const auto done = std::move(waiters_.front().done);
      waiters_.pop_front();
      done({});
    }
  }

  void fail_waiters(const Error& error) {
    for (const Waiter& waiter : std::exchange(waiters_, {})) waiter.done(fail(error));
  }

 private:
  static constexpr std::size_t kFullRecordBytes = 32768;  // bounds how long one turn holds a CPU
  static constexpr std::size_t kLeastTailBytes =
      65536;  // reading this much is quicker than snapshots are worth

  struct Waiter {
    std::uint64_t record;
    std::function<void(const Result<>&)> done;
  };

  bool has_open_record() const { return !open_.events.empty(); }

  void include(const Event& event, Time time) {
    const std::size_t before = open_.events.size();
    append_event(open_, event, time, stream_.table);
    open_.ends_stream = ends_stream(event);
    stream_.weight += weight_of_event(open_.events.size() - before);
    apply(stream_.state, event, time);
  }

  StreamState<State> stream_;
  Record open_;
  std::uint64_t closed_ = 0;
  std::uint64_t durable_ = 0;
  std::list<Waiter> waiters_;
};

}  // namespace respool
