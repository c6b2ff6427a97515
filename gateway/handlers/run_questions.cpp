#include "gateway/handlers/run_questions.h"

#include "graph/privacy.h"
#include "graph/run_body.h"

namespace respool {
namespace {

const Names& run_arguments() {
  static const Names names = {"input",   "command",          "config",          "context",   "stream_mode",
                              "webhook", "interrupt_before", "interrupt_after", "durability"};
  return names;
}

Json assistant_named_in(const Inquiry& inquiry, const Json& run) {
  const std::string_view name = text_member(run, "assistant_id");
  const auto graph = inquiry.exchange.engine.graphs().find(name);
  return graph ? assistant_id_of((*graph)->name) : std::string(name);
}

/// Makes the objects that handlers take for granted.
Result<> fill_in_run(Json& run) {
  Fields fields(run);
  fields.object("metadata");
  fields.child("config").object("configurable");
  RESPOOL_CHECK(fields.status());
  for (Json* object : {&run["metadata"], &run["config"]["configurable"]}) {
    if (object->is_null()) *object = Json::object();
  }
  return {};
}

Json value_of_run(const Inquiry& inquiry, const Json& run, const Json& thread_id) {
  Json value = {{"thread_id", thread_id},      {"assistant_id", assistant_named_in(inquiry, run)},
                {"run_id", nullptr},           {"status", "pending"},
                {"metadata", run["metadata"]}, {"multitask_strategy", "enqueue"},
                {"if_not_exists", "reject"},   {"after_seconds", 0}};
  for (const char* key : {"multitask_strategy", "if_not_exists", "after_seconds"}) {
    if (!member(run, key).is_null()) value[key] = run[key];
  }
  value["prevent_insert_if_inflight"] = value["multitask_strategy"] == "reject";
  for (const std::string& key : run_arguments()) value["kwargs"][key] = member(run, key);
  return value;
}

/// Whatever the client has sent under these names is replaced. `user_id` is the client's word, as in
/// LangGraph.
Result<> name_user(Json& run, const Json& user) {
  RESPOOL_CHECK(fill_in_run(run));
  Json& configurable = run["config"]["configurable"];
  configurable["langgraph_auth_user"] = user;
  configurable["langgraph_auth_user_id"] = member(user, "identity");
  configurable["langgraph_auth_permissions"] = member(user, "permissions");
  if (user_of(configurable).empty()) configurable["user_id"] = member(user, "identity");
  return {};
}

/// A run whose thread is deleted afterwards needs no leave to make it.
void ask_to_make_thread(Inquiry& inquiry, Json& run, const Json& thread_id, bool is_kept) {
  HandlerQuestion& question =
      inquiry.ask("threads", "create", {{"thread_id", thread_id}, {"if_exists", "do_nothing"}});
  question.is_required = thread_id.is_null() && is_kept;
  question.narrows = false;
  question.follows = true;
  question.on_granted = [&run](const Ruling& ruling, const Json& /*user*/) {
    run["thread_metadata"] = member(ruling.value, "metadata");
    return Result<>();
  };
  question.on_refused = [&run] { run["if_not_exists"] = "reject"; };
}

Result<> ask_to_run_as(Inquiry& inquiry, Json& run, const Json& thread_id, bool is_scheduled) {
  RESPOOL_CHECK(fill_in_run(run));
  const Json sent = value_of_run(inquiry, run, thread_id);
  HandlerQuestion& question = inquiry.ask("threads", "create_run", sent);
  question.follows = is_scheduled;
  question.on_granted = [&run, sent, is_scheduled](const Ruling& ruling, Json user) {
    take_changes(run, {"multitask_strategy", "after_seconds"}, sent, ruling.value);
    take_changes(run, run_arguments(), sent["kwargs"], member(ruling.value, "kwargs"));
    run["metadata"] = member(ruling.value, "metadata");
    run["thread_metadata"] = run["metadata"];
    if (is_scheduled) take_secrets(user);  // a cron is stored whole
    return name_user(run, user);
  };
  const bool is_kept = member(run, is_scheduled ? "on_run_completed" : "on_completion") == "keep";
  if (thread_id.is_null() || member(run, "if_not_exists") == "create")
    ask_to_make_thread(inquiry, run, thread_id, is_kept);
  if (!thread_id.is_null()) inquiry.keep_to_readable(thread_id);
  if (!inquiry.exchange.engine.graphs().find(text_member(run, "assistant_id")))
    inquiry.ask("assistants", "read", {{"assistant_id", sent["assistant_id"]}});
  return {};
}

}  // namespace

Result<> ask_to_run(Inquiry& inquiry, Json& run, const Json& thread_id) {
  return ask_to_run_as(inquiry, run, thread_id, false);
}

Result<> ask_to_schedule(Inquiry& inquiry, const std::string& action, const Json& cron_id,
                         const Json& thread_id) {
  Json& cron = inquiry.exchange.body;
  RESPOOL_CHECK(fill_in_run(cron));
  Json payload = {{"assistant_id", assistant_named_in(inquiry, cron)}};
  for (const std::string& key : run_arguments()) payload[key] = member(cron, key);
  HandlerQuestion& question = inquiry.ask("crons", action,
                                          {{"cron_id", cron_id},
                                           {"thread_id", thread_id},
                                           {"schedule", member(cron, "schedule")},
                                           {"end_time", member(cron, "end_time")},
                                           {"metadata", cron["metadata"]},
                                           {"payload", payload}});
  question.on_granted = [&cron, sent = question.value](const Ruling& ruling, const Json& /*user*/) {
    take_changes(cron, {"schedule", "end_time"}, sent, ruling.value);
    take_changes(cron, run_arguments(), sent["payload"], member(ruling.value, "payload"));
    return Result<>();
  };
  return ask_to_run_as(inquiry, cron, thread_id, true);
}

}  // namespace respool
