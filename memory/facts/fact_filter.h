#pragma once

#include "events/filter.h"
#include "memory/facts/scope.h"

namespace respool {

/// A fact's item, as it lies in a row.
struct StoredFact {
  std::string_view id;
  std::string_view value;
  Time created_at;
  Time updated_at;
};

/// Chooses facts. It is written as in events/filter.h, on the members of a fact's value and on "id",
/// "created_at" and "updated_at".
class FactFilter {
 public:
  /// Refuses a filter that some fact could pass whatever its scope: nobody's facts are read or deleted unless
  /// the filter says whose. Facts that expired before the day `hides_before` pass none.
  static Result<FactFilter> parse(const Json& filter, std::string hides_before);

  /// Every fact that passes has one of these ids. An empty id stands for any of its kind.
  const std::vector<ScopeId>& reach() const { return reach_; }

  bool matches(const StoredFact& fact) const;

 private:
  Filter filter_;
  std::vector<ScopeId> reach_;
  std::vector<std::string> needles_;  // what the value of a fact that passes must hold
  bool is_ids_alone_ = false;
  std::string hides_before_;
};

}  // namespace respool
