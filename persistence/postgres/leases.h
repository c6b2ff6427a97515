#pragma once

#include <array>
#include <bitset>
#include <mutex>

#include "events/stream.h"
#include "persistence/postgres/schema.h"

namespace respool::postgres {

/// A node that has not renewed its lease for this long loses its shards.
inline constexpr std::chrono::milliseconds kLease{5000};

using NodeId = std::uint64_t;  // 0 for none
using Shards = std::bitset<kShards>;

Shard shard_of(const StreamKey& stream);

/// What a node tells the others of itself; see schema.sql.
struct NodeReport {
  bool is_draining = false;
  Position followed = 0;
  Position compacted = 0;
};

struct Node {
  NodeId id = 0;
  std::string url;
  std::string about;  // JSON
  NodeReport report;
};

struct Roster {
  std::vector<Node> nodes;
  std::array<NodeId, kShards> owners{};
  std::array<std::uint64_t, kShards> epochs{};

  Shards shards_of(NodeId node) const;
};

/// What this node's appends are fenced by.
struct Tenancy {
  NodeId node = 0;
  std::array<std::uint64_t, kShards> epochs{};  // 0 for a shard that it may not write
};

/// This node's place in a cluster. Any thread may call `tenancy`, `node` and `give_up`. The other calls are
/// for one thread at a time, block, and throw StorageError.
class Leases {
 public:
  explicit Leases(std::string address) : address_(std::move(address)) {}

  /// Joins under a new id, with no shard. Those of its former id are freed.
  NodeId join(const std::string& url, std::uint64_t protocol, const std::string& about);
  /// Extends the lease, and frees the shards of nodes whose own has run out.
  void renew(const NodeReport& report);
  Roster roster();
  /// Takes those that are free. Once this returns, no former owner can append to them.
  void take(const Shards& shards);
  /// Lets the journal write `shards`, at the epochs of `roster`, and no others. It must have caught up since
  /// they were taken.
  void use(const Roster& roster, const Shards& shards);
  /// Frees shards that are out of use. The journal must have caught up since, or an append that is under way
  /// would fail the fence.
  void release(const Shards& shards);
  void leave();

  /// Has every node look at the roster.
  void announce();
  /// Whether there has been such a call or a change in the roster, or is within `patience`.
  bool has_news(std::chrono::milliseconds patience);

  std::shared_ptr<const Tenancy> tenancy() const;
  /// 0 until it has joined, and after it has given up.
  NodeId node() const { return tenancy()->node; }
  /// Stops all appends of that id for good. After a failure nobody knows which of them may yet land.
  void give_up(NodeId node);

 private:
  const std::string address_;
  std::optional<Connection> connection_;
  NodeId joined_as_ = 0;
  mutable std::mutex mutex_;
  std::shared_ptr<const Tenancy> tenancy_ = std::make_shared<Tenancy>();
};

}  // namespace respool::postgres
