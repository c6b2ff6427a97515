#pragma once

#include <atomic>

#include "actors/letter.h"
#include "persistence/postgres/postgres_journal.h"

namespace respool {

struct Services;

/// The shards that this node serves, and their comings and goings. Any thread may ask `serves` and `owns`.
/// The other calls are the membership thread's; they block, and throw StorageError.
class ShardKeeper {
 public:
  using Clock = std::chrono::steady_clock;

  ShardKeeper(Services& services, postgres::PostgresJournal& journal)
      : services_(services), journal_(journal) {}

  bool owns(const StreamKey& stream) const { return states_[postgres::shard_of(stream)] != State::foreign; }
  /// A shard that is about to move starts no run.
  bool serves(const Letter& letter) const;
  bool has_none() const { return count_ == 0; }
  bool is_holding_runs() const { return is_holding_runs_; }

  /// Takes the shards that `roster` gives this node as they come free, and hands over the rest, each when no
  /// run or job is under way in it. Brings `roster` up to date if it takes any.
  void settle(postgres::Roster& roster, bool is_draining);
  /// Whether every shard is with the node that the lots give it to.
  static bool is_settled(const postgres::Roster& roster);
  /// Drops them all at once, for when the leases are lost. It does not throw.
  void drop_all();

 private:
  enum class State : std::uint8_t { foreign, open, closing };

  void set_states(const postgres::Shards& shards, State state);
  bool awaits_others(const postgres::Roster& roster);
  void take(postgres::Roster& roster, const postgres::Shards& free);
  void hand_over(const postgres::Roster& roster, postgres::Shards shards);
  postgres::Shards working_shards() const;
  void drop(postgres::Shards shards);

  Services& services_;
  postgres::PostgresJournal& journal_;
  std::array<std::atomic<State>, postgres::kShards> states_{};
  std::atomic<std::size_t> count_ = 0;  // of those that PostgreSQL may still have as its own
  postgres::Shards held_;
  bool is_holding_runs_ = false;
  std::optional<Clock::time_point> leaving_since_;  // of some shard
  std::optional<Clock::time_point> all_free_since_;
};

}  // namespace respool
