// The routes of Mem0's API that change memories.

#include <fmt/format.h>

#include "events/content.h"
#include "gateway/mem0/filters.h"
#include "gateway/mem0/replies.h"
#include "gateway/mem0/routes.h"
#include "memory/facts/addition.h"

namespace respool::mem0 {
namespace {

/// Mem0 takes any role, and in a group's conversation one that it does not know is a person's name.
Blob read_message(Fields& message, Stamp& stamp) {
  const std::string role = message.text("role", message.text("type", "user"));
  const Json& content = message.any("content");
  if (!content.is_string() && !content.is_array() && !(content.is_null() && role != "user"))
    message.refuse("content", "must be text or a list of blocks; images and documents are not read");
  static const std::map<std::string, std::string> types = {
      {"user", "human"},    {"human", "human"},      {"assistant", "ai"}, {"ai", "ai"},
      {"system", "system"}, {"developer", "system"}, {"tool", "tool"},    {"function", "tool"}};
  const auto known = types.find(entity_name(role));
  const std::string name = message.text("name", known == types.end() ? role : "");
  const std::string_view id = text_member(message.json(), "id");
  Json stored;
  stored["id"] = id.empty() ? stamp.uuid() : std::string(id);
  stored["type"] = known == types.end() ? "human" : known->second;
  stored["content"] = text_of_content(content);
  if (!name.empty()) stored["name"] = name;
  return blob_of(stored);
}

Result<List> read_messages(const Json& given, bool is_verbatim) {
  Json listed = given.is_array() || given.is_null() ? given : Json::array({given});
  for (Json& message : listed) {
    if (message.is_string()) message = {{"content", message}};
  }
  const Json request = {{"messages", std::move(listed)}};
  Fields fields(request);
  if (given.empty()) fields.refuse("messages", "is required");
  if (request["messages"].size() > kMaxMessagesPerAdd)
    return fail(Code::too_large, fmt::format("an add takes at most {} messages", kMaxMessagesPerAdd));
  std::vector<Blob> messages;
  std::size_t bytes = 0;
  Stamp stamp = Stamp::fresh();
  for (Fields& message : fields.children("messages")) {
    bytes += messages.emplace_back(read_message(message, stamp)).size();
    if (is_verbatim && text_of_content(message.any("content")).size() > kMaxFactBytes)
      message.refuse("content", fmt::format("can be at most {} bytes long with infer=false", kMaxFactBytes));
  }
  RESPOOL_CHECK(fields.status());
  if (!is_verbatim && bytes > kMaxInferredBytes)
    return fail(Code::too_large,
                fmt::format("a model is given at most {} bytes of messages in one add", kMaxInferredBytes));
  return List(messages);
}

/// Python's typed options put the scope inside "filters".
Result<Json> read_task(Fields& request) {
  Json task = addition_task(request.json());
  Fields filters = request.child("filters");
  for (const std::string& key : filters.keys()) {
    if (!kind_of_field(key))
      filters.refuse(key, "is not an id; an add takes user_id, agent_id, app_id and run_id");
    if (task.contains(key) && task[key] != filters.any(key))
      filters.refuse(key, "differs from the one at the top level");
    task[key] = filters.any(key);
  }
  refuse_unsupported(request, {"structured_data_schema", "memory_type"});
  RESPOOL_CHECK(request.status());
  return task;
}

/// Clients of the older paths ask for async_mode unbidden, and their users expect to find what they added.
Result<> add(Exchange& exchange) {
  Fields fields(exchange.body);
  const bool is_current = version_of(exchange) == 3;
  const bool waits = fields.flag("wait", !(is_current && fields.flag("async_mode")));
  const bool is_bare = wants_bare_list(exchange, exchange.body);
  RESPOOL_TRY(task, read_task(fields));
  RESPOOL_CHECK(bind_user(task, exchange.caller.user));
  RESPOOL_TRY(messages, read_messages(fields.any("messages"), member(task, "infer") == false));
  RESPOOL_TRY(caller, caller_of(exchange));
  exchange.engine.facts().perform(
      caller, AddFacts{std::move(task), std::move(messages), waits, exchange.caller.tenant},
      [responder = exchange.responder, is_bare](const Result<Job>& job) {
        if (!job) return responder->respond(refusal(job.error()));
        const Json reply = addition_reply(*job);
        if (job->status != JobStatus::failed)
          return responder->respond({.body = to_text(is_bare ? reply["results"] : reply)});
        const std::string message = fmt::format(
            "no memory was changed: {}. The messages are kept; POST /respool/jobs/{}/retry tries again",
            job->error->message, job->spec.id.text);
        responder->respond(
            refusal({job->error->code, message}, {{"event_id", job->spec.id.text}, {"status", "FAILED"}}));
      });
  return {};
}

Result<> update(Exchange& exchange) {
  Fields fields(exchange.body);
  const std::string& id = exchange.parameters[0];
  EditFacts command{{read_edit(fields, id)}};
  RESPOOL_CHECK(fields.status());
  const auto reply = replying<Item>(exchange, [](const Item& item) { return memory_reply(item); });
  Facts& facts = exchange.engine.facts();
  const StoreCaller caller = exchange.caller.store();
  facts.perform(caller, std::move(command), [&facts, caller, id, reply](const Result<>& edited) {
    edited ? facts.perform(caller, GetFact{id}, reply) : reply(fail(edited.error()));
  });
  return {};
}

void edit(Exchange& exchange, EditFacts command, Json reply) {
  exchange.engine.facts().perform(exchange.caller.store(), std::move(command),
                                  replying<void>(exchange, [reply = std::move(reply)] { return reply; }));
}

/// A replaced text is in its memory's own history, so "delete_linked" has nothing more to delete.
Result<> delete_one(Exchange& exchange) {
  const Json query = exchange.query();
  Fields fields(query);
  const FactEdit deletion{
      .id = exchange.parameters[0], .forgets = true, .if_version = read_if_version(fields)};
  RESPOOL_CHECK(fields.status());
  Json reply = {{"message", "Memory deleted."}};
  if (exchange.query_flag("delete_linked")) reply["cascade_count"] = 0;
  edit(exchange, {{deletion}}, std::move(reply));
  return {};
}

Result<> batch(Exchange& exchange) {
  const bool forgets = exchange.request.method == "DELETE";
  Fields fields(exchange.body);
  if (!fields.has("memories")) fields.refuse("memories", "is required");
  if (fields.any("memories").size() > kMaxFactsPerBatch)
    fields.refuse("memories", fmt::format("can hold at most {}", kMaxFactsPerBatch));
  EditFacts command;
  for (Fields& memory : fields.children("memories")) {
    std::string id = memory.required_text("memory_id");
    command.edits.push_back(forgets ? FactEdit{std::move(id), true} : read_edit(memory, std::move(id)));
  }
  RESPOOL_CHECK(fields.status());
  const std::string message =
      fmt::format("Memories {}: {}.", forgets ? "deleted" : "updated", command.edits.size());
  edit(exchange, std::move(command), {{"message", message}});
  return {};
}

void forget(Exchange& exchange, const Json& filter) {
  exchange.engine.facts().perform(exchange.caller.store(), ForgetFacts{filter},
                                  replying<Forgotten>(exchange, [](const Forgotten& forgotten) {
                                    Json ids = Json::array();
                                    for (const CallId& job : forgotten.jobs) ids.push_back(job.text);
                                    return Json{
                                        {"message", fmt::format("Memories deleted: {}.", forgotten.count)},
                                        {"count", forgotten.count},
                                        {"event_id", ids.empty() ? Json() : ids.front()},
                                        {"event_ids", ids}};
                                  }));
}

/// Clients mangle some filters on their way into the query. One that is skipped would delete too much.
Result<> delete_all(Exchange& exchange) {
  RESPOOL_TRY(request, selection_in_query(exchange));
  Fields fields(request);
  if (!exchange.body.empty())
    return fail(Code::invalid_argument, "a deletion takes its ids in the query, not in a body");
  for (const char* key : {"metadata", "filters"}) {
    if (fields.has(key) && fields.any(key).empty()) fields.refuse(key, "cannot be empty");
  }
  const Json filter = read_selection(fields, true);
  for (const char* sent_by_older_clients : {"org_id", "project_id"}) fields.any(sent_by_older_clients);
  fields.refuse_unknown();
  RESPOOL_CHECK(fields.status());
  forget(exchange, filter);
  return {};
}

/// One that has no memories is no error: a reset deletes a user, and then the runs that went with them.
Result<> delete_entity(Exchange& exchange) {
  const std::string field = exchange.parameters[0] + "_id";
  if (!kind_of_field(field))
    return fail(Code::invalid_argument, "an entity's type is user, agent, app or run");
  const auto id = scope_id_of(exchange.parameters[1]);
  if (!id) return fail(Code::invalid_argument, "an entity's name " + id.error().message);
  forget(exchange, {{field, *id}});
  return {};
}

Result<> undo(Exchange& exchange) {
  Fields fields(exchange.body);
  const UndoJob command{{fields.required_text("event_id")}};
  RESPOOL_CHECK(fields.status());
  exchange.engine.jobs().perform(exchange.caller.store(), command, replying<Job>(exchange, event_reply));
  return {};
}

Result<> import_memories(Exchange& exchange) {
  RESPOOL_TRY(facts, read_imported(exchange.body));
  const auto summary = [given = facts.current.size() + facts.superseded.size(),
                        unowned = facts.unowned_relations](std::size_t stored) {
    return Json{{"imported", stored}, {"already_there", given - stored}, {"relations_left_out", unowned}};
  };
  exchange.engine.facts().perform(exchange.caller.store(), ImportFacts{std::move(facts)},
                                  replying<std::size_t>(exchange, summary));
  return {};
}

}  // namespace

Routes write_routes() {
  return {
      {"POST", "/v3/memories/add/", refusing<add>},
      {"POST", "/v1/memories/", refusing<add>},
      {"POST", "/v2/memories/add/", refusing<add>},
      {"PUT", "/v1/memories/*/", refusing<update>},
      {"DELETE", "/v1/memories/", refusing<delete_all>},
      {"DELETE", "/v1/memories/*/", refusing<delete_one>},
      {"PUT", "/v1/batch/", refusing<batch>},
      {"DELETE", "/v1/batch/", refusing<batch>},
      {"DELETE", "/v1/entities/*/*/", refusing<delete_entity>},
      {"DELETE", "/v2/entities/*/*/", refusing<delete_entity>},
      {"POST", "/respool/facts/undo", refusing<undo>},
      {"POST", "/respool/facts/import", refusing<import_memories>},
  };
}

}  // namespace respool::mem0
