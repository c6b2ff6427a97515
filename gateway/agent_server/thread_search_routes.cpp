// The routes that concern many threads at once.

#include <fmt/format.h>

#include "gateway/agent_server/listing.h"
#include "gateway/routes.h"
#include "graph/run_body.h"

namespace respool {
namespace {

std::vector<ThreadId> read_thread_ids(Fields& fields, std::string_view key) {
  std::vector<ThreadId> ids;
  for (std::string& id : fields.texts(key)) ids.push_back({std::move(id)});
  if (ids.size() > kMaxBatchOperations)
    fields.refuse(key, fmt::format("is limited to {} ids", kMaxBatchOperations));
  return ids;
}

ThreadQuery read_thread_query(const Exchange& exchange, Fields& fields) {
  ThreadQuery query{.space = exchange.caller.space,
                    .metadata = fields.object("metadata"),
                    .values = fields.object("values"),
                    .status = fields.choice<ThreadStatus>("status"),
                    .clearance = exchange.caller.clearance};
  if (const auto ids = read_thread_ids(fields, "ids"); !ids.empty())
    query.ids.emplace(ids.begin(), ids.end());
  return query;
}

Result<> search_threads(Exchange& exchange) {
  Fields fields(exchange.body);
  ThreadQuery query = read_thread_query(exchange, fields);
  query.order = fields.text("sort_by") == "state_updated_at"
                    ? ThreadOrder::updated_at
                    : fields.choice<ThreadOrder>("sort_by").value_or(ThreadOrder::created_at);
  query.descending = !is_chosen(fields, "sort_order", "desc", "asc");
  query.offset = read_offset(fields);
  query.limit = read_limit(fields);
  Excerpt excerpt(exchange, fields);
  excerpt.read_extract(fields);
  RESPOOL_CHECK(fields.status());
  exchange.engine.threads().search(std::move(query), {.with_values = excerpt.needs_values()},
                                   excerpt.before(exchange.json_reply()));
  return {};
}

Result<> count_matching_threads(Exchange& exchange) {
  Fields fields(exchange.body);
  ThreadQuery query = read_thread_query(exchange, fields);
  RESPOOL_CHECK(fields.status());
  exchange.engine.threads().count(
      std::move(query), [reply = exchange.json_reply()](const Result<std::uint64_t>& count) {
        reply(count.map([](std::uint64_t number) { return std::to_string(number); }));
      });
  return {};
}

Result<> prune_threads(Exchange& exchange) {
  Fields fields(exchange.body);
  if (!fields.has("thread_ids")) fields.refuse("thread_ids", "is required");
  std::vector<ThreadId> ids = read_thread_ids(fields, "thread_ids");
  const ExpiryStrategy strategy = read_expiry_strategy(fields);
  RESPOOL_CHECK(fields.status());
  exchange.engine.threads().prune(
      exchange.caller.space, std::move(ids), strategy,
      [reply = exchange.json_reply()](const Result<std::size_t>& count) {
        reply(count.map([](std::size_t number) { return to_text({{"pruned_count", number}}); }));
      },
      exchange.caller.clearance);
  return {};
}

}  // namespace

Routes thread_search_routes() {
  return {
      {"POST", "/threads/search", search_threads, Needs::reader},
      {"POST", "/threads/count", count_matching_threads, Needs::reader},
      {"POST", "/threads/prune", prune_threads},
  };
}

}  // namespace respool
