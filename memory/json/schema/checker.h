#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include "events/json.h"
#include "memory/json/schema.h"
#include "memory/json/schema/rule.h"

namespace respool {

/// Judges the values of one document, on one thread and within one allowance of time. It remembers verdicts
/// by address, so no value may change while it lives.
class SchemaChecker {
 public:
  std::vector<Violation> violations(const SchemaRule& rule, const Json& document);

  // Once the checker has given up, these mean nothing.
  bool fits(const SchemaRule& rule, const Json& value);
  bool matches(const TextPattern& pattern, std::string_view text);

  /// Counts work, where applying a rule is one step. False once the checker has given up.
  bool spend(std::size_t steps);

 private:
  class Visit;

  bool has_time();

  /// Without these, a recursive union would take twice as long with each level of the document.
  boost::unordered_flat_map<std::pair<const SchemaRule*, const Json*>, bool> referred_verdicts_;
  std::map<const std::string*, Json> key_values_;  // for `propertyNames`
  std::size_t depth_ = 0;
  std::size_t steps_since_clock_ = 0;
  std::optional<std::chrono::nanoseconds> deadline_;
  std::string_view given_up_;  // why
};

}  // namespace respool
