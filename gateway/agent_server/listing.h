#pragma once

#include <map>

#include "gateway/exchange.h"

// Sorting, paging and choosing fields, as the Agent Server's lists and searches do it.
namespace respool {

/// Which members of each object a client wants.
class Excerpt {
 public:
  /// "select" from the body, or else from the query. "values.NAME" keeps one channel.
  Excerpt(const Exchange& exchange, Fields& body);

  /// Adds "extract": paths such as "values.messages[-1]" by alias, whose values go in "extracted".
  void read_extract(Fields& body);
  bool needs_values() const;

  Json of(const Json& object) const;
  /// For a reply that is one object or an array of them.
  Callback<JsonText> before(Callback<JsonText> reply) const;

 private:
  Names names_;  // empty for all
  std::map<std::string, Names> paths_;
};

/// Reads "sort_by", one of `orders` and by default "created_at", "sort_order", "offset", "limit" and
/// "select". The callback answers with that page of the objects that it is given. With no `orders` they stay
/// in order.
Callback<std::vector<Json>> page_reply(const Exchange& exchange, Fields& body, const Names& orders);

/// Answers with how many objects it is given.
Callback<std::vector<Json>> count_reply(const Exchange& exchange);

}  // namespace respool
