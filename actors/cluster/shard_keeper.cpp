#include "actors/cluster/shard_keeper.h"

#include "actors/services.h"
#include "persistence/rows.h"

namespace respool {
namespace {

using postgres::kShards;
using postgres::Roster;
using postgres::Shard;
using postgres::Shards;

constexpr auto kWaitForOtherNodes = std::chrono::seconds(2);
// Spreading the shards is not worth a run, so a busy one only gets a pause now and then, in which to fall
// quiet.
constexpr auto kHoldOfRuns = std::chrono::seconds(5);
constexpr auto kHoldCycle = std::chrono::minutes(1);

/// Each shard goes to the node that draws the highest lot for it. So all nodes agree without a word, and one
/// that comes or goes moves only its own share. Nodes that drain draw only if there are no others.
Shards share_of_node(const Roster& roster, postgres::NodeId self) {
  Shards share;
  for (Shard shard = 0; shard < kShards && !roster.nodes.empty(); ++shard) {
    const auto lot = [shard](const postgres::Node& node) {
      return std::pair(!node.report.is_draining,
                       XXH3_64bits_withSeed(node.url.data(), node.url.size(), shard));
    };
    share[shard] = std::ranges::max_element(roster.nodes, {}, lot)->id == self;
  }
  return share;
}

Gateway::Streams streams_in(const Shards& shards) {
  return [shards](const StreamKey& stream) { return shards[postgres::shard_of(stream)]; };
}

}  // namespace

bool ShardKeeper::serves(const Letter& letter) const {
  const State state = states_[postgres::shard_of(letter.to)];
  return state == State::open || (state == State::closing && !letter.starts_run());
}

void ShardKeeper::settle(Roster& roster, bool is_draining) {
  const postgres::NodeId self = journal_.leases().node();
  if (roster.shards_of(self) != held_)
    throw StorageError(Code::unavailable, "PostgreSQL has other shards for it");
  const Shards share = share_of_node(roster, self);
  if (const Shards free = share & roster.shards_of(0); free.any() && !awaits_others(roster))
    take(roster, free);

  const Shards leaving = held_ & ~share;
  set_states(leaving, State::closing);
  if (leaving.any()) hand_over(roster, leaving & ~working_shards());

  const bool has_more = (held_ & ~share).any();
  leaving_since_ = has_more ? std::optional(leaving_since_.value_or(Clock::now())) : std::nullopt;
  is_holding_runs_ =
      leaving_since_ && (is_draining || (Clock::now() - *leaving_since_) % kHoldCycle < kHoldOfRuns);
  set_states(is_holding_runs_ ? held_ & share : held_, State::open);
}

bool ShardKeeper::is_settled(const Roster& roster) {
  return std::ranges::all_of(roster.nodes, [&](const postgres::Node& node) {
    return share_of_node(roster, node.id) == roster.shards_of(node.id);
  });
}

/// When all nodes start together, the first would resume every run, and then cut most of them off again.
bool ShardKeeper::awaits_others(const Roster& roster) {
  if (!roster.shards_of(0).all()) return false;
  all_free_since_ = all_free_since_.value_or(Clock::now());
  return Clock::now() - *all_free_since_ < kWaitForOtherNodes &&
         !value_or_throw(journal_.due(kDueAtRestart, system_time())).empty();
}

void ShardKeeper::drop_all() {
  all_free_since_.reset();
  leaving_since_.reset();
  drop(held_);
  count_ = 0;
}

void ShardKeeper::set_states(const Shards& shards, State state) {
  for (Shard shard = 0; shard < kShards; ++shard) {
    if (shards[shard]) states_[shard] = state;
  }
}

void ShardKeeper::take(Roster& roster, const Shards& free) {
  postgres::Leases& leases = journal_.leases();
  leases.take(free);
  roster = leases.roster();
  value_or_throw(services_.catch_up());
  const Shards taken = roster.shards_of(leases.node()) & free;
  leases.use(roster, held_ | taken);
  held_ |= taken;
  count_ = held_.count();
  set_states(taken, State::open);
  services_.gateway.start_waking(streams_in(taken));
}

void ShardKeeper::hand_over(const Roster& roster, Shards shards) {
  if (shards.none()) return;
  drop(shards);
  journal_.leases().use(roster, held_);
  value_or_throw(services_.catch_up());
  journal_.leases().release(shards);
  count_ = held_.count();
}

Shards ShardKeeper::working_shards() const {
  const auto streams = value_or_throw(wait_for<std::vector<StreamKey>>(
      [this](auto done) { services_.gateway.find_working(std::move(done)); }));
  Shards shards;
  for (const StreamKey& stream : streams) shards.set(postgres::shard_of(stream));
  return shards;
}

/// Followers go first, since an actor whose run is cut off would end their streams; and again afterwards,
/// for those that the actors had yet to add.
void ShardKeeper::drop(Shards shards) {
  set_states(shards, State::foreign);
  held_ &= ~shards;
  services_.feeds.move_followers(streams_in(shards));
  (void)wait_for<void>(
      [&](Callback<> done) { services_.gateway.send_off(streams_in(shards), std::move(done)); });
  services_.feeds.move_followers(streams_in(shards));
}

}  // namespace respool
