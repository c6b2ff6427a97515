#pragma once

#include "events/filter.h"

namespace respool {

/// A filter over stored JSON. Most rows that fail it are turned away without being parsed, because they
/// lack a text that the filter asks for.
class RowFilter {
 public:
  static Result<RowFilter> parse(const Json& filter);

  bool is_empty() const { return is_empty_; }
  bool matches(std::string_view value) const;

 private:
  Filter filter_;
  std::vector<std::string> needles_;
  bool is_empty_ = true;
};

}  // namespace respool
