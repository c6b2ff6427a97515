#include "gateway/handlers/rules.h"

#include <algorithm>

#include <fmt/format.h>

#include "gateway/agent_server/namespaces.h"
#include "gateway/agent_server/run_request.h"
#include "gateway/handlers/run_questions.h"
#include "graph/run_body.h"

namespace respool {
namespace {
namespace rules {

Json& body_of(Inquiry& inquiry) { return inquiry.exchange.body; }
Json with_metadata(const Json& more = {}) { return overlaid({{"metadata", Json::object()}}, more); }
Json with_page(const Json& more) { return overlaid(with_metadata({{"limit", 10}, {"offset", 0}}), more); }

/// Null if the path names none.
Json first_id(const Inquiry& inquiry) {
  const Names& parameters = inquiry.exchange.parameters;
  return parameters.empty() ? Json() : Json(parameters.front());
}

/// So that the handler sees the id of what is about to be made.
Json settled_id(Inquiry& inquiry, const char* key) {
  Json& id = body_of(inquiry)[key];
  if (id.is_null()) id = Stamp::fresh().uuid();
  return {{key, id}};
}

Result<> only_authenticate(Inquiry& /*inquiry*/) { return {}; }

// Threads

Json thread_of(const Inquiry& inquiry) { return {{"thread_id", first_id(inquiry)}}; }

Json run_of(const Inquiry& inquiry) {
  return {{"thread_id", first_id(inquiry)}, {"run_id", inquiry.exchange.parameters.back()}};
}

Result<> create_thread(Inquiry& inquiry) {
  const Json id = settled_id(inquiry, "thread_id");
  inquiry.ask_about(body_of(inquiry), "threads", "create",
                    with_metadata({{"if_exists", "raise"}, {"ttl", nullptr}}), id);
  inquiry.keep_to_readable(id["thread_id"]);
  return {};
}

Result<> read_thread(Inquiry& inquiry) {
  inquiry.ask("threads", "read", thread_of(inquiry));
  return {};
}

Result<> update_thread(Inquiry& inquiry) {
  inquiry.ask_about(body_of(inquiry), "threads", "update", with_metadata(), thread_of(inquiry));
  inquiry.keep_to_readable(first_id(inquiry));
  return {};
}

Result<> delete_thread(Inquiry& inquiry) {
  inquiry.ask("threads", "delete", thread_of(inquiry));
  return {};
}

/// What the handler puts in the empty metadata is laid over the original's.
Result<> copy_thread(Inquiry& inquiry) {
  body_of(inquiry) = Json::object();
  inquiry.ask_about(body_of(inquiry), "threads", "create", with_metadata(), {{"thread_id", nullptr}})
      .narrows = false;
  return read_thread(inquiry);
}

Result<> search_threads(Inquiry& inquiry) {
  inquiry.ask_about(body_of(inquiry), "threads", "search",
                    with_page({{"values", Json::object()}, {"status", nullptr}, {"ids", nullptr}}));
  return {};
}

Result<> prune_threads(Inquiry& inquiry) {
  Fields fields(body_of(inquiry));
  const Names ids = fields.texts("thread_ids");
  if (ids.size() > kMaxBatchOperations)
    fields.refuse("thread_ids", fmt::format("is limited to {} ids", kMaxBatchOperations));
  RESPOOL_CHECK(fields.status());
  for (const std::string& id : ids) inquiry.ask("threads", "delete", {{"thread_id", id}});
  return {};
}

// Runs

Result<> create_run(Inquiry& inquiry) { return ask_to_run(inquiry, body_of(inquiry), first_id(inquiry)); }

Result<> create_batch(Inquiry& inquiry) {
  RESPOOL_CHECK(check_batch(body_of(inquiry)));
  for (Json& run : body_of(inquiry)) {
    run = in_snake_case(std::move(run));
    RESPOOL_CHECK(ask_to_run(inquiry, run, Json(member(run, "thread_id"))));
  }
  return {};
}

Result<> list_runs(Inquiry& inquiry) {
  inquiry.ask("threads", "search", with_metadata(thread_of(inquiry)));
  inquiry.keep_to_readable(first_id(inquiry));
  return {};
}

void ask_to_cancel(Inquiry& inquiry, const Json& thread_id) {
  const bool rolls_back = http::find(inquiry.exchange.request.query, "action") == "rollback";
  inquiry.ask("threads", "update",
              with_metadata({{"thread_id", thread_id}, {"action", rolls_back ? "rollback" : "interrupt"}}));
}

Result<> read_run(Inquiry& inquiry) {
  inquiry.ask("threads", "read", run_of(inquiry));
  if (inquiry.exchange.query_flag("cancel_on_disconnect")) ask_to_cancel(inquiry, first_id(inquiry));
  return {};
}

Result<> cancel_run(Inquiry& inquiry) {
  ask_to_cancel(inquiry, first_id(inquiry));
  return {};
}

Result<> cancel_runs(Inquiry& inquiry) {
  ask_to_cancel(inquiry, member(body_of(inquiry), "thread_id"));
  return {};
}

Result<> delete_run(Inquiry& inquiry) {
  inquiry.ask("threads", "delete", run_of(inquiry));
  return {};
}

/// An answer to an interrupt names no assistant. It goes to the thread's.
void look_up_assistant(const Exchange& exchange, const Callback<Json>& done) {
  if (text_member(exchange.body, "method") != "input.respond") return done(Json());
  const ThreadAddress thread{exchange.thread().id, exchange.caller.space};
  exchange.engine.send(thread, GetThread{.with_values = false}, [done](const Result<JsonText>& found) {
    if (!found)
      return done(found.error().code == Code::not_found ? Result<Json>(Json()) : fail(found.error()));
    done(member(member(from_text(*found), "metadata"), "assistant_id"));
  });
}

Result<> take_command(Inquiry& inquiry) {
  const std::string_view method = text_member(body_of(inquiry), "method");
  if (method != "run.start" && method != "input.respond") return read_thread(inquiry);
  Json& run = body_of(inquiry)["params"];
  RESPOOL_CHECK(Fields(run).status());
  run["if_not_exists"] = method == "run.start" ? "create" : "reject";
  if (method == "input.respond") {
    run["assistant_id"] = inquiry.stored;
    run["command"] = {{"resume", member(run, run.contains("responses") ? "responses" : "response")},
                      {"update", member(run, "update")},
                      {"goto", member(run, "goto")}};
  }
  return ask_to_run(inquiry, run, first_id(inquiry));
}

// Assistants

Json assistant_of(const Inquiry& inquiry) {
  const std::string& name = inquiry.exchange.parameters.front();
  const auto graph = inquiry.exchange.engine.graphs().find(name);
  return {{"assistant_id", graph ? assistant_id_of((*graph)->name) : name}};
}

Result<> create_assistant(Inquiry& inquiry) {
  const Json id = settled_id(inquiry, "assistant_id");
  const Json defaults = {{"graph_id", nullptr},
                         {"name", nullptr},
                         {"config", Json::object()},
                         {"context", Json::object()},
                         {"if_exists", "raise"}};
  inquiry.ask_about(body_of(inquiry), "assistants", "create", with_metadata(defaults), id);
  inquiry.ask("assistants", "read", id).is_required = false;  // one that exists may be the answer
  return {};
}

Result<> read_assistant(Inquiry& inquiry) {
  inquiry.ask("assistants", "read", with_metadata(assistant_of(inquiry)));
  return {};
}

Result<> update_assistant(Inquiry& inquiry) {
  const Json defaults = {{"graph_id", nullptr},
                         {"name", nullptr},
                         {"config", nullptr},
                         {"context", nullptr},
                         {"version", nullptr}};
  inquiry.ask_about(body_of(inquiry), "assistants", "update", with_metadata(defaults), assistant_of(inquiry));
  inquiry.ask("assistants", "read", assistant_of(inquiry)).is_required = false;  // it is the answer
  return {};
}

Result<> delete_assistant(Inquiry& inquiry) {
  inquiry.ask("assistants", "delete", assistant_of(inquiry));
  if (inquiry.exchange.query_flag("delete_threads"))
    inquiry.ask("threads", "delete", {{"thread_id", nullptr}});
  return {};
}

Result<> search_assistants(Inquiry& inquiry) {
  inquiry.ask_about(body_of(inquiry), "assistants", "search", with_page({{"graph_id", nullptr}}));
  return {};
}

// Crons

Result<> create_cron(Inquiry& inquiry) {
  return ask_to_schedule(inquiry, "create", nullptr, first_id(inquiry));
}

Result<> read_cron(Inquiry& inquiry) {
  inquiry.ask("crons", "read", {{"cron_id", first_id(inquiry)}});
  return {};
}

void look_up_cron(const Exchange& exchange, const Callback<Json>& done) {
  exchange.engine.crons().list(
      {exchange.caller.space, exchange.parameters.front()}, [done](const Result<std::vector<Json>>& found) {
        done(found.map(
            [](const std::vector<Json>& crons) { return crons.size() == 1 ? crons.front() : Json(); }));
      });
}

/// The cron is judged whole, as it is to be, and from now on its runs are this user's.
Result<> update_cron(Inquiry& inquiry) {
  Json& body = body_of(inquiry);
  const Json& payload = member(inquiry.stored, "payload");
  for (const auto& item : payload.items()) {
    if (member(body, item.key()).is_null()) body[item.key()] = item.value();
  }
  body["metadata"] = overlaid(member(payload, "metadata"), member(body, "metadata"));
  body["assistant_id"] = member(payload, "assistant_id");
  if (member(body, "on_run_completed").is_null())
    body["on_run_completed"] = member(inquiry.stored, "on_run_completed");
  RESPOOL_CHECK(ask_to_schedule(inquiry, "update", first_id(inquiry), member(inquiry.stored, "thread_id")));
  inquiry.ask("crons", "read", {{"cron_id", first_id(inquiry)}}).is_required = false;  // it is the answer
  return {};
}

Result<> delete_cron(Inquiry& inquiry) {
  inquiry.ask("crons", "delete", {{"cron_id", first_id(inquiry)}});
  return {};
}

Result<> search_crons(Inquiry& inquiry) {
  inquiry.ask_about(body_of(inquiry), "crons", "search",
                    with_page({{"assistant_id", nullptr}, {"thread_id", nullptr}}));
  return {};
}

// The store

/// Items have no metadata for a filter to test. A handler that was written for threads must not leave every
/// user's items open to all, though.
Result<> check_is_scoped(const Ruling& ruling, const Json& user) {
  const Json& labels = member(ruling.value, "namespace");
  if (!ruling.is_general || ruling.filter.empty() || std::ranges::count(labels, member(user, "identity")) > 0)
    return {};
  return fail(Code::forbidden,
              "a filter cannot apply to the store, so the namespace must hold the user's identity; an "
              "@auth.on.store handler can decide otherwise");
}

/// Handlers call "namespace" what the body has at `key`.
Result<> ask_of_store(Inquiry& inquiry, const char* action, const char* key, Json defaults) {
  Json& body = body_of(inquiry);
  Fields fields(body);
  const Names labels = fields.texts(key);
  RESPOOL_CHECK(fields.status());
  body["namespace"] = labels;
  if (labels.empty() && defaults.contains("suffix")) body["namespace"] = nullptr;
  defaults["namespace"] = nullptr;
  HandlerQuestion& question = inquiry.ask_about(body, "store", action, defaults);
  question.narrows = false;
  question.on_granted = [&body, key, take = std::move(question.on_granted)](const Ruling& ruling,
                                                                            const Json& user) {
    body[key] = member(ruling.value, "namespace");
    return take(ruling, user).and_then([&] { return check_is_scoped(ruling, user); });
  };
  return {};
}

Result<> put_item(Inquiry& inquiry) {
  return ask_of_store(inquiry, "put", "namespace",
                      {{"key", nullptr}, {"value", nullptr}, {"index", nullptr}});
}

Result<> get_item(Inquiry& inquiry) {
  const http::Fields& query = inquiry.exchange.request.query;
  const std::string_view dotted = http::find(query, "namespace");
  body_of(inquiry) = {{"namespace", dotted.empty() ? Labels() : dotted_labels(dotted)},
                      {"key", http::find(query, "key")}};
  return ask_of_store(inquiry, "get", "namespace", {{"key", nullptr}});
}

Result<> delete_item(Inquiry& inquiry) {
  return ask_of_store(inquiry, "delete", "namespace", {{"key", nullptr}});
}

Result<> search_items(Inquiry& inquiry) {
  return ask_of_store(inquiry, "search", "namespace_prefix",
                      {{"filter", nullptr}, {"query", nullptr}, {"limit", 10}, {"offset", 0}});
}

Result<> list_namespaces(Inquiry& inquiry) {
  return ask_of_store(inquiry, "list_namespaces", "prefix",
                      {{"suffix", nullptr}, {"max_depth", nullptr}, {"limit", 100}, {"offset", 0}});
}

std::vector<AccessRule> all() {
  return {
      {"GET", "/info", only_authenticate},
      {"GET", "/openapi.json", only_authenticate},
      {"POST", "/ui/*", only_authenticate},

      {"POST", "/threads", create_thread},
      {"POST", "/threads/search", search_threads},
      {"POST", "/threads/count", search_threads},
      {"POST", "/threads/prune", prune_threads},
      {"GET", "/threads/*", read_thread},
      {"PATCH", "/threads/*", update_thread},
      {"DELETE", "/threads/*", delete_thread},
      {"POST", "/threads/*/copy", copy_thread},
      {"GET", "/threads/*/state", read_thread},
      {"GET", "/threads/*/state/*", read_thread},
      {"POST", "/threads/*/state/checkpoint", read_thread},
      {"POST", "/threads/*/state", update_thread},
      {"PATCH", "/threads/*/state", update_thread},
      {"GET", "/threads/*/history", read_thread},
      {"POST", "/threads/*/history", read_thread},
      {"GET", "/threads/*/stream", read_thread},
      {"GET", "/threads/*/stream/events", read_thread},
      {"POST", "/threads/*/stream/events", read_thread},
      {"POST", kCommandsPath, take_command, look_up_assistant},

      {"POST", "/threads/*/runs", create_run},
      {"POST", "/threads/*/runs/wait", create_run},
      {"POST", "/threads/*/runs/stream", create_run},
      {"POST", "/runs", create_run},
      {"POST", "/runs/wait", create_run},
      {"POST", "/runs/stream", create_run},
      {"POST", "/runs/batch", create_batch},
      {"GET", "/threads/*/runs", list_runs},
      {"GET", "/threads/*/runs/*", read_run},
      {"GET", "/threads/*/runs/*/join", read_run},
      {"GET", "/threads/*/runs/*/stream", read_run},
      {"GET", "/runs/*/stream", read_run},
      {"POST", "/threads/*/runs/*/cancel", cancel_run},
      {"POST", "/runs/cancel", cancel_runs},
      {"DELETE", "/threads/*/runs/*", delete_run},

      {"POST", "/assistants", create_assistant},
      {"POST", "/assistants/search", search_assistants},
      {"POST", "/assistants/count", search_assistants},
      {"GET", "/assistants/*", read_assistant},
      {"PATCH", "/assistants/*", update_assistant},
      {"DELETE", "/assistants/*", delete_assistant},
      {"POST", "/assistants/*/versions", read_assistant},
      {"POST", "/assistants/*/latest", update_assistant},
      {"GET", "/assistants/*/graph", read_assistant},
      {"GET", "/assistants/*/schemas", read_assistant},
      {"GET", "/assistants/*/subgraphs", read_assistant},
      {"GET", "/assistants/*/subgraphs/*", read_assistant},

      {"POST", "/runs/crons", create_cron},
      {"POST", "/threads/*/runs/crons", create_cron},
      {"POST", "/runs/crons/search", search_crons},
      {"POST", "/runs/crons/count", search_crons},
      {"GET", "/runs/crons/*", read_cron},
      {"PATCH", "/runs/crons/*", update_cron, look_up_cron},
      {"DELETE", "/runs/crons/*", delete_cron},

      {"PUT", "/store/items", put_item},
      {"GET", "/store/items", get_item},
      {"DELETE", "/store/items", delete_item},
      {"POST", "/store/items/search", search_items},
      {"POST", "/store/namespaces", list_namespaces},
  };
}

}  // namespace rules
}  // namespace

const AccessRule* rule_of(std::string_view method, std::string_view path) {
  static const std::vector<AccessRule> all = rules::all();
  const auto found = std::ranges::find_if(
      all, [&](const AccessRule& rule) { return rule.method == method && rule.path == path; });
  return found == all.end() ? nullptr : &*found;
}

}  // namespace respool
