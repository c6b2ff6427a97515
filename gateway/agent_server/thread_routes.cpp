#include <algorithm>

#include "gateway/agent_server/checkpoints.h"
#include "gateway/routes.h"

namespace respool {
namespace {

/// Sends `command` to the path's thread if all its fields were sound.
template <class Command>
Result<> ask_thread(Exchange& exchange, const Fields& fields, Command command) {
  RESPOOL_CHECK(fields.status());
  exchange.engine.send(exchange.thread(), std::move(command), exchange.json_reply());
  return {};
}

Result<> create_thread(Exchange& exchange) {
  Fields fields(exchange.body);
  exchange.parameters = {fields.text("thread_id", Stamp::fresh().uuid())};
  refuse_unsupported(fields, {"supersteps", "ttl"});
  const bool may_exist = fields.choice("if_exists", {"raise", "do_nothing"}) == 1;
  return ask_thread(exchange, fields, CreateThread{fields.object("metadata"), may_exist});
}

Result<> get_thread(Exchange& exchange) {
  exchange.engine.send(exchange.thread(), GetThread(), exchange.json_reply());
  return {};
}

Result<> delete_thread(Exchange& exchange) {
  exchange.engine.send(exchange.thread(), DeleteThread(), exchange.empty_reply());
  return {};
}

JsonText only_fields(const JsonText& threads, const Names& selected) {
  Json kept = Json::array();
  for (const Json& thread : from_text(threads)) {
    Json& row = kept.emplace_back(Json::object());
    for (const std::string& name : selected) row[name] = member(thread, name);
  }
  return to_text(kept);
}

ThreadQuery read_thread_query(Fields& fields) {
  ThreadQuery query{.metadata = fields.object("metadata"),
                    .status = fields.choice<ThreadStatus>("status"),
                    .order = fields.choice<ThreadOrder>("sort_by").value_or(ThreadOrder::created_at),
                    .descending = fields.choice("sort_order", {"desc", "asc"}) != 1,
                    .offset = read_offset(fields),
                    .limit = read_limit(fields)};
  if (!fields.any("ids").empty()) query.ids.emplace();
  for (std::string& id : fields.texts("ids")) query.ids->insert({std::move(id)});
  refuse_unsupported(fields, {"values", "extract"});
  return query;
}

Result<> search_threads(Exchange& exchange) {
  Fields fields(exchange.body);
  ThreadQuery query = read_thread_query(fields);
  query.space = exchange.caller.space;
  const Names selected = fields.texts("select");
  RESPOOL_CHECK(fields.status());
  const GetThread view{.with_values = selected.empty() || std::ranges::count(selected, "values") > 0};
  exchange.engine.search_threads(
      std::move(query), view, [reply = exchange.json_reply(), selected](Result<JsonText> threads) {
        reply(threads && !selected.empty() ? only_fields(*threads, selected) : std::move(threads));
      });
  return {};
}

Result<> get_state(Exchange& exchange) {
  GetState query{.subgraphs = exchange.query_flag("subgraphs")};
  if (exchange.parameters.size() > 1) query.at.id = {exchange.parameters[1]};
  exchange.engine.send(exchange.thread(), std::move(query), exchange.json_reply());
  return {};
}

Result<> get_state_at(Exchange& exchange) {
  Fields fields(exchange.body);
  return ask_thread(exchange, fields, GetState{read_checkpoint(fields), fields.flag("subgraphs")});
}

Result<> update_state(Exchange& exchange) {
  Fields fields(exchange.body);
  return ask_thread(exchange, fields,
                    UpdateState{fields.any("values"), fields.text("as_node"), read_checkpoint(fields)});
}

/// Clients give an id, a checkpoint, or a config that holds one.
CheckpointId read_before(Fields& fields) {
  if (!fields.any("before").is_object()) return {fields.text("before")};
  Fields before = fields.child("before");
  CheckpointId id{before.text("checkpoint_id", before.child("configurable").text("checkpoint_id"))};
  if (!id) before.refuse("checkpoint_id", "is required");
  return id;
}

Result<> get_history(Exchange& exchange) {
  const Json given = exchange.request.method == "GET" ? exchange.query() : std::move(exchange.body);
  Fields fields(given);
  return ask_thread(exchange, fields,
                    GetHistory{read_checkpoint(fields), read_before(fields), fields.object("metadata"),
                               read_limit(fields)});
}

}  // namespace

Routes thread_routes() {
  return {
      {"POST", "/threads", create_thread},
      {"POST", "/threads/search", search_threads, Needs::reader},
      {"GET", "/threads/*", get_thread},
      {"DELETE", "/threads/*", delete_thread},
      {"GET", "/threads/*/state", get_state},
      {"GET", "/threads/*/state/*", get_state},
      {"POST", "/threads/*/state/checkpoint", get_state_at, Needs::reader},
      {"POST", "/threads/*/state", update_state},
      {"GET", "/threads/*/history", get_history},
      {"POST", "/threads/*/history", get_history, Needs::reader},
  };
}

}  // namespace respool
