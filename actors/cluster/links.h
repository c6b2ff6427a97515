#pragma once

#include <map>
#include <mutex>

#include "models/transport.h"
#include "persistence/postgres/leases.h"

namespace respool {

using postgres::NodeId;

/// A link to each other node, on which frames arrive once and in order for as long as both are members.
/// Whatever queued during one POST goes in the next, encrypted and authenticated with the cluster's key. Any
/// thread may call it.
class Links {
 public:
  struct Handlers {
    /// One at a time for each node. A frame is stale if it waited through a silence, in which its sender may
    /// have given up.
    std::function<void(NodeId from, std::string_view frame, bool is_stale)> on_frame;
    /// The node has left or cannot be reached. Frames from `unsent` on will never arrive there.
    std::function<void(NodeId node, std::uint64_t unsent)> on_lost;
  };

  Links(std::string key, Handlers handlers);

  /// Whether `url` leads to this very node. Blocks.
  Result<> probe(const std::string& url);
  /// Under another id, all links begin afresh.
  void update(NodeId self, const std::vector<postgres::Node>& nodes);

  /// Whether there is a link to the node, and it has lately worked both ways.
  bool reaches(NodeId node) const;
  /// Returns the frame's place in the link, or none if there is no link.
  std::optional<std::uint64_t> send(NodeId to, std::string_view frame);
  /// Takes the body of another node's POST. Fails with `unauthorized` unless it is sealed with the key.
  Result<> receive(std::string_view sealed);

  /// Tries again what failed, and keeps idle links in use. Call it often.
  void tick();
  bool has_unsent() const;
  /// Drops every link, and makes no call after it returns.
  void stop();

 private:
  struct Link;
  struct Piece;
  using LinkPtr = std::shared_ptr<Link>;

  LinkPtr link_to(NodeId node) const;
  void post_next(const LinkPtr& link);
  void on_posted(const LinkPtr& link, const Result<>& outcome);
  void post(const std::string& url, std::string_view plain, Callback<> done);
  void take_bytes(Link& link, const Piece& piece) const;

  const std::string key_;
  const Handlers handlers_;
  const std::uint64_t probe_number_;
  mutable std::mutex mutex_;
  NodeId self_ = 0;
  std::map<NodeId, LinkPtr> links_;
  std::unique_ptr<Transport> transport_ = std::make_unique<Transport>();
};

}  // namespace respool
