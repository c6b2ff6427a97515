#include "memory/facts/search_options.h"

#include "events/limits.h"

namespace respool {

SearchFacts read_search_options(Fields& fields, std::string_view limit_key) {
  SearchFacts search;
  search.limit = fields.integer(limit_key, static_cast<std::int64_t>(search.limit), 1, kMaxPageSize);
  if (fields.has("threshold")) search.threshold = fields.number("threshold", 0, 0, 1);
  search.mode = fields.choice<SearchMode>("mode").value_or(search.mode);
  search.recency_weight = fields.number("recency_weight", 0, 0, 1);
  if (fields.has("half_life_days"))
    search.half_life = from_seconds(86400 * fields.number("half_life_days", 1, 1e-6, 36500));
  search.hops = fields.integer("hops", 1, 0, 2);
  return search;
}

}  // namespace respool
