#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>

#include "actors/each.h"
#include "gateway/access/secrets.h"
#include "gateway/agent_server/listing.h"
#include "gateway/agent_server/run_request.h"
#include "gateway/routes.h"
#include "graph/description.h"
#include "graph/run_body.h"

namespace respool {
namespace {

AssistantAddress assistant_of(const Exchange& exchange) {
  return {exchange.parameters.at(0), assistants_of(exchange.caller), exchange.caller.clearance};
}

Callback<Json> assistant_reply(const Exchange& exchange) {
  return [reply = exchange.json_reply(), role = exchange.caller.role](Result<Json> assistant) {
    reply(assistant ? Result<JsonText>(to_text(assistant_for(role, std::move(*assistant))))
                    : fail(assistant.error()));
  };
}

Json read_assistant_fields(Fields& fields) {
  Json given = Json::object();
  for (const char* key : {"graph_id", "name", "description"}) {
    if (fields.has(key)) given[key] = fields.text(key);
  }
  for (const char* key : {"config", "context", "metadata"}) {
    if (fields.has(key)) given[key] = fields.object(key);
  }
  Fields config = fields.child("config");
  config.object("configurable");
  config.object("metadata");
  config.integer("recursion_limit", 1, 1, kMaxRecursionLimit);
  return given;
}

Result<> create_assistant(Exchange& exchange) {
  Fields fields(exchange.body);
  exchange.parameters = {fields.text("assistant_id", Stamp::fresh().uuid())};
  fields.required_text("graph_id");
  Json given = read_assistant_fields(fields);
  const bool may_exist = is_chosen(fields, "if_exists", "raise", "do_nothing");
  RESPOOL_CHECK(fields.status());
  exchange.engine.assistants().create(assistant_of(exchange), std::move(given), may_exist,
                                      assistant_reply(exchange));
  return {};
}

Result<> get_assistant(Exchange& exchange) {
  exchange.engine.assistants().get(assistant_of(exchange), assistant_reply(exchange));
  return {};
}

Result<> patch_assistant(Exchange& exchange) {
  Fields fields(exchange.body);
  Json given = read_assistant_fields(fields);
  RESPOOL_CHECK(fields.status());
  exchange.engine.assistants().update(assistant_of(exchange), std::move(given), assistant_reply(exchange));
  return {};
}

Result<> set_latest_version(Exchange& exchange) {
  Fields fields(exchange.body);
  if (!fields.has("version")) fields.refuse("version", "is required");
  const std::int64_t version = fields.integer("version", 1, 1, INT64_MAX);
  RESPOOL_CHECK(fields.status());
  exchange.engine.assistants().set_latest(assistant_of(exchange), version, assistant_reply(exchange));
  return {};
}

void delete_threads_of(Engine& engine, const Caller& caller, const Json& assistant_id,
                       const Callback<>& done) {
  engine.threads().find({.space = caller.space,
                         .metadata = {{"assistant_id", assistant_id}},
                         .limit = kEveryThread,
                         .clearance = caller.clearance},
                        [&engine, space = caller.space, done](Result<std::vector<ThreadId>> ids) {
                          if (!ids) return done(fail(ids.error()));
                          engine.threads().prune(space, std::move(*ids), ExpiryStrategy::delete_thread,
                                                 if_still_there<std::size_t>(done));
                        });
}

/// What depends on the assistant goes first, so that a request that was cut off can be made again.
Result<> delete_assistant(Exchange& exchange) {
  Engine& engine = exchange.engine;
  const Callback<> reply = exchange.empty_reply();
  const Callback<> remove = [&engine, address = assistant_of(exchange), reply](const Result<>& cleared) {
    cleared ? engine.assistants().remove(address, if_still_there<Json>(reply)) : reply(cleared);
  };
  const auto clear = [&engine, caller = exchange.caller, with_threads = exchange.query_flag("delete_threads"),
                      remove](const Result<Json>& assistant) {
    if (!assistant) return remove(fail(assistant.error()));
    const std::string id(text_member(*assistant, "assistant_id"));
    engine.crons().remove_all(
        {.space = caller.space, .assistant = id}, [=, &engine](const Result<>& removed) {
          removed&& with_threads ? delete_threads_of(engine, caller, id, remove) : remove(removed);
        });
  };
  engine.assistants().get(assistant_of(exchange), clear);
  return {};
}

/// Passes on those that meet the body's conditions.
Callback<std::vector<Json>> matching_assistants(const Exchange& exchange, Fields& fields,
                                                Callback<std::vector<Json>> reply) {
  Json wanted = Json::object();
  if (fields.has("graph_id")) wanted["graph_id"] = fields.text("graph_id");
  if (fields.has("metadata")) wanted["metadata"] = fields.object("metadata");
  return [wanted, name = fields.text("name"), role = exchange.caller.role,
          clearance = exchange.caller.clearance, reply = std::move(reply)](Result<std::vector<Json>> all) {
    if (!all) return reply(std::move(all));
    std::erase_if(*all, [&](const Json& assistant) {
      if (clearance && !clearance->assistants.admits(member(assistant, "metadata"))) return true;
      return !contains(assistant, wanted) ||
             !(name.empty() || boost::icontains(text_member(assistant, "name"), name));
    });
    for (Json& assistant : *all) assistant = assistant_for(role, std::move(assistant));
    reply(std::move(all));
  };
}

Result<> search_assistants(Exchange& exchange) {
  Fields fields(exchange.body);
  const Names orders = {"assistant_id", "graph_id", "name", "created_at", "updated_at"};
  const auto reply = matching_assistants(exchange, fields, page_reply(exchange, fields, orders));
  RESPOOL_CHECK(fields.status());
  exchange.engine.assistants().list(assistants_of(exchange.caller), reply);
  return {};
}

Result<> count_assistants(Exchange& exchange) {
  Fields fields(exchange.body);
  const auto reply = matching_assistants(exchange, fields, count_reply(exchange));
  RESPOOL_CHECK(fields.status());
  exchange.engine.assistants().list(assistants_of(exchange.caller), reply);
  return {};
}

Result<> list_versions(Exchange& exchange) {
  Fields fields(exchange.body);
  const auto reply = matching_assistants(exchange, fields, page_reply(exchange, fields, {}));
  RESPOOL_CHECK(fields.status());
  exchange.engine.assistants().versions(assistant_of(exchange), reply);
  return {};
}

/// Answers with what `describe` makes of the assistant's graph, or with what its worker says to `question`.
Result<> describe_graph(Exchange& exchange, Json question,
                        std::function<Result<Json>(const Graph&)> describe) {
  question["space"] = exchange.caller.space;
  if (exchange.caller.clearance) question["user"] = exchange.caller.clearance->user;
  exchange.engine.assistants().get(
      assistant_of(exchange),
      [&engine = exchange.engine, question = std::move(question), describe = std::move(describe),
       reply = exchange.json_reply()](const Result<Json>& assistant) {
        if (!assistant) return reply(fail(assistant.error()));
        const auto graph = engine.graphs().find(text_member(*assistant, "graph_id"));
        if (graph && (*graph)->is_hosted)
          return engine.python()->call_text("describe",
                                            to_text(overlaid(question, {{"assistant", *assistant}})), reply);
        reply(graph ? describe(**graph).map(to_text) : fail(graph.error()));
      });
  return {};
}

Result<> get_drawing(Exchange& exchange) {
  const Json xray = member(exchange.query(), "xray");
  std::size_t depth = exchange.query_flag("xray") ? kMaxJsonDepth : 0;
  if (xray.is_number_integer()) depth = std::max<std::int64_t>(0, xray.get<std::int64_t>());
  return describe_graph(exchange, {{"part", "drawing"}, {"depth", depth}},
                        [depth](const Graph& graph) { return drawing_of(graph, depth); });
}

Result<> get_schemas(Exchange& exchange) {
  return describe_graph(exchange, {{"part", "schemas"}}, schemas_of);
}

Result<> get_subgraphs(Exchange& exchange) {
  const bool recurses = exchange.query_flag("recurse");
  Json question = {{"part", "subgraphs"}, {"recurses", recurses}};
  if (exchange.parameters.size() == 1)
    return describe_graph(exchange, question,
                          [recurses](const Graph& graph) { return subgraphs_of(graph, recurses); });
  question["ns"] = exchange.parameters[1];
  return describe_graph(exchange, question,
                        [recurses, ns = exchange.parameters[1]](const Graph& graph) -> Result<Json> {
                          Json found = Json::object();
                          const Json all = subgraphs_of(graph, true);
                          for (const auto& item : all.items()) {
                            if (item.key() == ns || (recurses && item.key().starts_with(ns + "|")))
                              found[item.key()] = item.value();
                          }
                          if (found.empty())
                            return fail(Code::not_found, fmt::format("the graph has no subgraph \"{}\"", ns));
                          return found;
                        });
}

}  // namespace

Routes assistant_routes() {
  return {
      {"POST", "/assistants", create_assistant, Needs::writer_key},
      {"POST", "/assistants/search", search_assistants, Needs::reader},
      {"POST", "/assistants/count", count_assistants, Needs::reader},
      {"GET", "/assistants/*", get_assistant},
      {"PATCH", "/assistants/*", patch_assistant, Needs::writer_key},
      {"DELETE", "/assistants/*", delete_assistant, Needs::writer_key},
      {"POST", "/assistants/*/versions", list_versions, Needs::reader},
      {"POST", "/assistants/*/latest", set_latest_version, Needs::writer_key},
      {"GET", "/assistants/*/graph", get_drawing},
      {"GET", "/assistants/*/schemas", get_schemas},
      {"GET", "/assistants/*/subgraphs", get_subgraphs},
      {"GET", "/assistants/*/subgraphs/*", get_subgraphs},
  };
}

}  // namespace respool
