#pragma once

#include <map>

#include "graph/nodes/variables.h"
#include "memory/facts/scope.h"

namespace respool {

using ScopeTemplate = std::map<ScopeKind, Template>;

struct RecallNode {
  ScopeTemplate scope;
  Template query;  // if it is empty, the last human message of "messages"
  SearchFacts search;
  std::function<Json(const Lookup&)> filter;  // optional; narrows the scope
  std::string channel;
};

/// A node that writes to its channel the facts that are nearest to the query, and those that their relations
/// lead to, each as `memory_json` shows it. Unless it has a threshold, it fills its limit with the newest.
NodeFunction recall_node(RecallNode node);

struct RememberNode {
  ScopeTemplate scope;
  Json task;  // less the scope and the metadata; see memory/facts/addition.h
  std::function<Json(const Lookup&)> metadata;  // optional
  std::string channel = "messages";
  bool waits = true;
};

/// A node that hands the messages which memory has not yet read to a job that keeps the scope's facts.
NodeFunction remember_node(RememberNode node);

}  // namespace respool
