#pragma once

#include "graph/builder.h"
#include "graph/files/expressions.h"

namespace respool {

/// How the nodes of a file are reached, which decides what each finds in its state.
struct Arrivals {
  Names by_edge;
  std::map<std::string, Names> by_send;  // with the names of what is sent
};

/// Reads `start` and each node's `next`: a node, a list of nodes that all run, or a list of cases of which
/// the first that holds is taken.
class RouteReader {
 public:
  RouteReader(GraphBuilder& builder, Names nodes);

  /// Adds the route at `key` of `owner` as edges from `from`, whose conditions can see the channels `reads`.
  void add(const std::string& from, Fields& owner, std::string_view key, const Names& reads);
  /// Adds the barrier that a node's `wait_for` asks for, if any.
  void add_barrier(const std::string& to, Fields& node);

  const Arrivals& arrivals() const { return arrivals_; }

 private:
  struct Case;

  Case read_case(Fields& fields, const std::string& conversation, const Names& reads);
  Router read_sends(Fields& fields, const Names& targets, const Names& reads);
  Names read_targets(Fields& fields, std::string_view key);

  GraphBuilder& builder_;
  Names nodes_;
  Arrivals arrivals_;
};

}  // namespace respool
