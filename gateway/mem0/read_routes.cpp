// The routes of Mem0's API that read memories.

#include "gateway/mem0/filters.h"
#include "gateway/mem0/replies.h"
#include "gateway/mem0/routes.h"
#include "memory/facts/dates.h"
#include "memory/facts/search_options.h"

namespace respool::mem0 {
namespace {

std::optional<Time> read_as_of(Fields& fields) {
  const auto given = read_local_time(fields, "as_of");
  return given ? std::optional(given->time) : std::nullopt;
}

/// Relations are shown if there are any, unless the request says either way.
class GraphChoice {
 public:
  explicit GraphChoice(Fields& fields)
      : is_on_(fields.flag("enable_graph", true)), is_asked_for_(fields.flag("enable_graph")) {}

  bool is_on() const { return is_on_; }
  void add_to(Json& reply, const std::vector<Item>& items) const {
    Json relations = is_on_ ? relations_reply(items) : Json();
    if (is_asked_for_ || !relations.empty()) reply["relations"] = std::move(relations);
  }

 private:
  bool is_on_;
  bool is_asked_for_;
};

Result<> search(Exchange& exchange) {
  Fields fields(exchange.body);
  SearchFacts query = read_search_options(fields, fields.has("top_k") ? "top_k" : "limit");
  query.query = trimmed(fields.text("query"));
  if (query.query.empty()) fields.refuse("query", "is required");
  query.filter = read_selection(fields, version_of(exchange) < 3);
  query.as_of = read_as_of(fields);
  query.show_expired = fields.flag("show_expired");
  const GraphChoice graph(fields);
  if (!graph.is_on()) query.hops = 0;
  const auto shape = [graph, shown = fields.texts("fields"),
                      is_bare = wants_bare_list(exchange, exchange.body)](const std::vector<Item>& items) {
    Json reply;
    Json& results = reply["results"] = Json::array();
    for (const Item& item : items) {
      if (item.score) results.push_back(memory_reply(item, shown));
    }
    graph.add_to(reply, items);
    return is_bare ? std::move(results) : std::move(reply);
  };
  RESPOOL_CHECK(fields.status());
  exchange.engine.facts().perform(exchange.caller.store(), query,
                                  replying<std::vector<Item>>(exchange, shape));
  return {};
}

/// The older paths give everything unless a page is asked for.
Result<> list(Exchange& exchange, const Json& request) {
  Fields fields(request);
  RESPOOL_TRY(paging, Paging::of(exchange));
  const bool is_paged = version_of(exchange) == 3 || paging.is_asked_for();
  const ListFacts query{read_selection(fields, version_of(exchange) < 3),
                        is_paged ? paging.size() : INT32_MAX, paging.offset(), read_as_of(fields),
                        fields.flag("show_expired")};
  const auto shape = [paging, is_paged, graph = GraphChoice(fields), shown = fields.texts("fields"),
                      is_bare =
                          !is_paged && wants_bare_list(exchange, request)](const CountedPage<Item>& page) {
    Json results = Json::array();
    for (const Item& item : page.entries) results.push_back(memory_reply(item, shown));
    if (is_bare) return results;
    Json reply =
        is_paged ? paging.page(page.count, std::move(results)) : Json{{"results", std::move(results)}};
    graph.add_to(reply, page.entries);
    return reply;
  };
  RESPOOL_CHECK(fields.status());
  exchange.engine.facts().perform(exchange.caller.store(), query,
                                  replying<CountedPage<Item>>(exchange, shape));
  return {};
}

Result<> list_by_body(Exchange& exchange) { return list(exchange, exchange.body); }

Result<> list_by_query(Exchange& exchange) {
  RESPOOL_TRY(request, selection_in_query(exchange));
  for (const char* flag : {"show_expired", "enable_graph"}) {
    if (request.contains(flag)) request[flag] = exchange.query_flag(flag);
  }
  return list(exchange, request);
}

Result<> get(Exchange& exchange) {
  const Json query = exchange.query();
  Fields fields(query);
  const GetFact fact{exchange.parameters[0], read_as_of(fields)};
  RESPOOL_CHECK(fields.status());
  exchange.engine.facts().perform(
      exchange.caller.store(), fact, replying<Item>(exchange, [](const Item& item) {
        Json memory = memory_reply(item);
        const std::string_view last_day = text_member(memory, "expiration_date");
        memory["lifecycle_state"] =
            !last_day.empty() && last_day < day_of(system_time()) ? "expired" : "active";
        return memory;
      }));
  return {};
}

Result<> history(Exchange& exchange) {
  exchange.engine.facts().perform(exchange.caller.store(), FactHistory{exchange.parameters[0]},
                                  replying<std::vector<FactChange>>(exchange, history_reply));
  return {};
}

/// Python's client cannot ask for a page, and its reset deletes what is listed and reports that all is gone.
Result<> entities(Exchange& exchange) {
  RESPOOL_TRY(paging, Paging::of(exchange, Paging::Unasked::everything));
  const auto shape = [paging](const ScopePage& page) {
    Json results = Json::array();
    for (const auto& [scope, facts, created_at, updated_at] : page.entries) {
      results.push_back({{"id", scope.id},
                         {"name", scope.id},
                         {"type", name_of(scope.kind)},
                         {"owner", kProjectId},
                         {"metadata", Json::object()},
                         {"total_memories", facts},
                         {"created_at", iso_time(created_at)},
                         {"updated_at", iso_time(updated_at)}});
    }
    Json reply = paging.page(page.count, std::move(results));
    for (const auto& [kind, total] : page.totals) reply["total_" + std::string(name_of(kind)) + 's'] = total;
    return reply;
  };
  exchange.engine.facts().perform(exchange.caller.store(), ListScopes{paging.size(), paging.offset()},
                                  replying<ScopePage>(exchange, shape));
  return {};
}

Result<> event(Exchange& exchange) {
  exchange.engine.jobs().perform(exchange.caller.store(), GetJob{{exchange.parameters[0]}},
                                 replying<Job>(exchange, event_reply));
  return {};
}

Result<> events(Exchange& exchange) {
  RESPOOL_TRY(paging, Paging::of(exchange));
  const auto shape = [paging](const CountedPage<Job>& page) {
    Json results = Json::array();
    for (const Job& job : page.entries) results.push_back(event_reply(job));
    return paging.page(page.count, std::move(results));
  };
  exchange.engine.facts().perform(exchange.caller.store(), ListFactJobs{paging.size(), paging.offset()},
                                  replying<CountedPage<Job>>(exchange, shape));
  return {};
}

}  // namespace

Routes read_routes() {
  return {
      {"POST", "/v3/memories/search/", refusing<search>, Needs::reader},
      {"POST", "/v2/memories/search/", refusing<search>, Needs::reader},
      {"POST", "/v1/memories/search/", refusing<search>, Needs::reader},
      {"POST", "/v3/memories/", refusing<list_by_body>, Needs::reader},
      {"POST", "/v2/memories/", refusing<list_by_body>, Needs::reader},
      {"GET", "/v1/memories/", refusing<list_by_query>},
      {"GET", "/v1/memories/*/", refusing<get>},
      {"GET", "/v1/memories/*/history/", refusing<history>},
      {"GET", "/v1/entities/", refusing<entities>},
      {"GET", "/v1/event/*/", refusing<event>},
      {"GET", "/v1/events/", refusing<events>},
  };
}

}  // namespace respool::mem0
