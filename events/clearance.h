#pragma once

#include <memory>
#include <string>
#include <vector>

#include "events/json.h"

namespace respool {

/// A condition on metadata, in the form that a hosted project's auth handlers return:
///
///   {"owner": "ada", "team": {"$eq": "ops"}, "readers": {"$contains": ["ada", "bo"]}}
///
/// It is stricter than a search's Filter: a key is no path, the field must be there, and `$contains` looks
/// only in a list, so that "ada" is never found in "adam".
class MetadataFilter {
 public:
  /// Admits everything.
  MetadataFilter() = default;

  /// Adds the conditions of `filter`, which may be null. Refuses any other operator.
  Result<> narrow(const Json& filter);

  bool admits(const Json& metadata) const;
  bool admits_all() const { return conditions_.empty(); }
  /// Members that all admitted metadata has, for an index to look up.
  Json known_members() const;
  /// The filters that it was narrowed by, from which it can be made again.
  const std::vector<Json>& sources() const { return sources_; }

 private:
  struct Condition {
    std::string key;
    Json wanted;
    bool is_part = false;  // `wanted` lists elements that the field must hold
  };

  std::vector<Condition> conditions_;
  std::vector<Json> sources_;
};

/// What a project's auth handlers have granted one request. It travels with each command, and the owner of
/// the thread, cron or assistant checks it in the turn that carries the command out. What a filter does not
/// admit is not there.
struct Clearance {
  Json user;  // as `authenticate` returned it
  MetadataFilter threads;
  MetadataFilter assistants;
  MetadataFilter crons;
};

/// Null for whoever the handlers do not govern.
using ClearancePtr = std::shared_ptr<const Clearance>;

/// Whether `clearance` reaches the thread that has this metadata, which is JSON text.
bool clears_thread(const ClearancePtr& clearance, std::string_view metadata);

}  // namespace respool
