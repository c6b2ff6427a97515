#include "actors/store/row_filter.h"

#include <algorithm>

namespace respool {

namespace {

constexpr std::size_t kLongestNeedle = 32;  // a plain search costs up to the needle times the value

}  // namespace

Result<RowFilter> RowFilter::parse(const Json& filter) {
  RESPOOL_TRY(parsed, Filter::parse(filter));
  RowFilter row_filter;
  row_filter.filter_ = std::move(parsed);
  row_filter.is_empty_ = filter.empty();
  // Values are stored as `to_text` writes them, so equal strings have equal bytes.
  for (const Json& condition : filter) {
    const Json& wanted = condition.is_object() ? member(condition, "$eq") : condition;
    if (wanted.is_string()) row_filter.needles_.push_back(to_text(wanted).substr(0, kLongestNeedle));
  }
  return row_filter;
}

bool RowFilter::matches(std::string_view value) const {
  const auto occurs = [&](const std::string& needle) { return value.find(needle) != std::string_view::npos; };
  return is_empty_ || (std::ranges::all_of(needles_, occurs) && filter_.matches(from_text(value)));
}

}  // namespace respool
