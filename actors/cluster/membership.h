#pragma once

#include <list>
#include <thread>

#include "actors/cluster/shard_keeper.h"
#include "actors/pool.h"

namespace respool {

/// The thread that keeps this node in its cluster. At each beat it catches up, renews its lease, reads the
/// roster and settles its shards. After any failure it drops them all, and joins again as a new member. Any
/// thread may call it.
class Membership {
 public:
  using Clock = std::chrono::steady_clock;

  struct Hooks {
    /// With no node while it is no member.
    std::function<void(postgres::NodeId self, const postgres::Roster&)> on_roster;
    /// Reads the server's own items into memory again. It may block.
    std::function<Result<>()> reload;
  };

  Membership(Services& services, postgres::PostgresJournal& journal);

  /// Blocks until it has first joined.
  Result<> start(std::string url, std::string about, Hooks hooks);
  /// Leaves the cluster.
  void stop();
  void drain();

  /// Whether no other node can have taken its shards, or have passed it over in a change of keys.
  bool is_ready() const;
  const ShardKeeper& shards() const { return shards_; }

  /// Calls `done` once every member reports that figure at `position` or past it. By default that is the
  /// last change of the server's own items.
  void when_all_reach(Position postgres::NodeReport::* figure, std::optional<Position> position,
                      Callback<> done);

 private:
  struct Waiter {
    Position postgres::NodeReport::* figure;
    std::optional<Position> position;
    Reply<void> reply;
    Clock::time_point since = Clock::now();
  };

  void work_until(const std::stop_token& stop);
  void join();
  void beat();
  void await_next_beat(const std::stop_token& stop);
  postgres::NodeReport report();
  void reload();
  bool take_new_waiters();
  void answer_waiters(const postgres::Roster& roster);
  void withdraw(const Error& reason);

  Services& services_;
  postgres::PostgresJournal& journal_;
  ShardKeeper shards_;
  std::string url_;
  std::string about_;
  Hooks hooks_;
  std::optional<Reply<void>> first_join_;
  postgres::NodeReport reported_;
  Position joined_at_ = 0;
  std::list<Waiter> waiters_;

  std::atomic<Duration> ready_until_{};  // since the machine started
  std::atomic<Position> reloaded_through_ = 0;
  std::atomic<bool> is_reloading_ = false;
  std::atomic<bool> has_news_ = false;
  std::atomic<bool> is_draining_ = false;
  std::mutex mutex_;
  std::list<Waiter> new_waiters_;
  bool is_stopped_ = false;
  Pool reloader_{1};
  std::jthread thread_;
};

}  // namespace respool
