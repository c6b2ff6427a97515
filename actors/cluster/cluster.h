#pragma once

#include <memory>

#include "actors/letter.h"

namespace respool {

struct Services;
namespace postgres {
class PostgresJournal;
}

/// Where a node's HTTP server must pass POSTs to Cluster::receive.
inline constexpr const char* kLinkPath = "/respool/cluster/link";

/// This engine as one node of several. Each stream's actor lives on the node that holds its shard, and a
/// letter for another node's stream is forwarded there. Any thread may call it.
class Cluster {
 public:
  Cluster(Services& services, postgres::PostgresJournal& journal);
  ~Cluster();

  /// Blocks until it is a member. `url` must lead to this node already. `reload` is called on a thread of its
  /// own whenever the server's own items have changed.
  Result<> join(const std::string& url, bool has_key, std::function<Result<>()> reload);
  /// Begins to hand all shards to the other nodes.
  void drain();
  /// Also if there is no node to take them.
  bool has_drained() const;
  /// Leaves the cluster. Call it while the actors still run.
  void stop();

  bool is_ready() const;
  /// Fails with `unavailable` while it is not.
  Result<> check_ready() const;
  bool owns(const StreamKey& stream) const;
  /// Whether the letter is for this node to open now.
  bool serves(const Letter& letter) const;
  /// Takes one that is not.
  void pass_on(const LetterPtr& letter);
  /// Has a run's write or job sent again if its owner is lost, since that changes nothing the second time.
  void insist_on(Letter& letter);
  /// See Links::receive.
  Result<> receive(std::string_view sealed);

  /// When every node has in memory the server's own items as they now are.
  void when_all_have_followed(Callback<> done);
  void when_all_have_compacted(Position through, Callback<> done);

  Json status() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace respool
