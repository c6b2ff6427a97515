#include "persistence/postgres/leases.h"

#include "persistence/rows.h"

namespace respool::postgres {
namespace {

constexpr auto kLeaseMilliseconds = static_cast<std::uint64_t>(kLease.count());

std::string shard_array(const Shards& shards) {
  std::vector<std::uint64_t> numbers;
  for (Shard shard = 0; shard < kShards; ++shard) {
    if (shards[shard]) numbers.push_back(shard);
  }
  return array_of(numbers);
}

}  // namespace

Shard shard_of(const StreamKey& stream) {
  const std::uint64_t seed = XXH3_64bits(stream.space.data(), stream.space.size());
  return XXH3_64bits_withSeed(stream.name.data(), stream.name.size(), seed) % kShards;
}

Shards Roster::shards_of(NodeId node) const {
  Shards shards;
  for (Shard shard = 0; shard < kShards; ++shard) shards[shard] = owners[shard] == node;
  return shards;
}

NodeId Leases::join(const std::string& url, std::uint64_t protocol, const std::string& about) {
  connection_.emplace(address_, Connection::Patience{kLease});
  connection_->run("LISTEN respool");
  const NodeId node = random_number();
  connection_->query("SELECT respool.enter($1, $2, $3, $4, $5::text::jsonb, $6)",
                     {node, joined_as_, url, protocol, about, kLeaseMilliseconds});
  const std::scoped_lock lock(mutex_);
  tenancy_ = std::make_shared<Tenancy>(Tenancy{node});
  return joined_as_ = node;
}

void Leases::renew(const NodeReport& report) {
  connection_->query(
      "SELECT respool.renew($1, $2, $3::bigint = 1, $4, $5)",
      {joined_as_, kLeaseMilliseconds, report.is_draining ? 1U : 0U, report.followed, report.compacted});
}

Roster Leases::roster() {
  Roster roster;
  const Rows shards = connection_->query("SELECT shard, owner, epoch FROM respool.shards");
  for (int row = 0; row < shards.size(); ++row) {
    roster.owners.at(shards.number(row, 0)) = shards.number(row, 1);
    roster.epochs.at(shards.number(row, 0)) = shards.number(row, 2);
  }
  const Rows nodes = connection_->query(
      "SELECT id, url, is_draining::int::bigint, followed, compacted, about::text "
      "FROM respool.nodes ORDER BY url, id");
  for (int row = 0; row < nodes.size(); ++row) {
    roster.nodes.push_back({nodes.number(row, 0),
                            std::string(nodes.bytes(row, 1)),
                            std::string(nodes.bytes(row, 5)),
                            {nodes.number(row, 2) == 1, nodes.number(row, 3), nodes.number(row, 4)}});
  }
  return roster;
}

void Leases::take(const Shards& shards) {
  connection_->query("SELECT respool.take($1, $2::text::bigint[])", {joined_as_, shard_array(shards)});
}

void Leases::use(const Roster& roster, const Shards& shards) {
  Tenancy tenancy{joined_as_};
  for (Shard shard = 0; shard < kShards; ++shard)
    tenancy.epochs[shard] = shards[shard] ? roster.epochs[shard] : 0;
  const std::scoped_lock lock(mutex_);
  if (tenancy_->node != joined_as_) throw StorageError(Code::unavailable, "an append has failed");
  tenancy_ = std::make_shared<Tenancy>(tenancy);
}

void Leases::release(const Shards& shards) {
  connection_->query(
      "UPDATE respool.shards SET owner = NULL WHERE owner = $1 AND shard = ANY ($2::text::bigint[])",
      {joined_as_, shard_array(shards)});
  announce();
}

void Leases::leave() {
  give_up(joined_as_);
  connection_->query("DELETE FROM respool.nodes WHERE id = $1", {joined_as_});
  announce();
}

void Leases::announce() { connection_->run("NOTIFY respool"); }

bool Leases::has_news(std::chrono::milliseconds patience) { return connection_->is_notified(patience); }

std::shared_ptr<const Tenancy> Leases::tenancy() const {
  const std::scoped_lock lock(mutex_);
  return tenancy_;
}

void Leases::give_up(NodeId node) {
  const std::scoped_lock lock(mutex_);
  if (tenancy_->node == node) tenancy_ = std::make_shared<Tenancy>();
}

}  // namespace respool::postgres
