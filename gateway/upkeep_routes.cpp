// Erasing, exporting, compacting, checking and backing up. docs/erasure.md and storage.md are the manual.

#include "actors/upkeep/erased_marks.h"
#include "actors/upkeep/upkeep.h"
#include "gateway/routes.h"

namespace respool {
namespace {

/// A user's data lies in the key's space, and in the one that their tokens work in.
Result<Subject> subject_for_user(const Caller& caller, const std::string& user) {
  RESPOOL_CHECK(check_name("a user's id", user, kMaxIdBytes));
  Json named = {{"user_id", user}};
  RESPOOL_CHECK(bind_user(named, caller.user));
  return Subject{caller.tenant, user, Caller::of(caller.role, caller.tenant, user).space};
}

Result<Subject> subject_for_thread(const Caller& caller, const std::string& thread) {
  RESPOOL_CHECK(check_name("a thread's id", thread, kMaxIdBytes));
  return Subject{.space = caller.space, .thread = {thread}};
}

Result<> erase_data(Exchange& exchange) {
  Fields fields(exchange.body);
  const bool is_user = fields.has("user_id");
  if (is_user == fields.has("thread_id"))
    fields.refuse("user_id", R"(or "thread_id" is required, but not both)");
  const std::string id = fields.any("user_id").is_number() ? user_of(exchange.body)
                                                           : fields.text(is_user ? "user_id" : "thread_id");
  const bool is_dry_run = fields.flag("dry_run");
  fields.refuse_unknown();  // a misspelt "dry_run" would otherwise erase
  RESPOOL_CHECK(fields.status());
  if (!exchange.request.query.empty())
    return fail(Code::invalid_argument, "an erasure takes its options in the body");
  RESPOOL_TRY(subject,
              is_user ? subject_for_user(exchange.caller, id) : subject_for_thread(exchange.caller, id));
  exchange.engine.upkeep().erase(
      std::move(subject), is_dry_run,
      [reply = exchange.json_reply()](const Result<Json>& receipt) { reply(receipt.map(to_text)); });
  return {};
}

Result<> ask_if_thread_erased(Exchange& exchange) {
  Fields fields(exchange.body);
  const auto query = [thread = ThreadId{fields.required_text("thread_id")},
                      user = fields.text("user_id")](const ItemView& view) {
    return to_text({{"erased", was_erased(view, thread, user)}});
  };
  RESPOOL_CHECK(fields.status());
  exchange.engine.store().read<JsonText>(exchange.caller.space, query, exchange.json_reply());
  return {};
}

Result<> ask_if_items_erased(Exchange& exchange) {
  Fields fields(exchange.body);
  for (const char* name : {"namespace", "keys"}) {
    if (!fields.has(name)) fields.refuse(name, "is required");
  }
  if (fields.any("keys").size() > kMaxBatchOperations)
    fields.refuse("keys", fmt::format("is limited to {}", kMaxBatchOperations));
  const auto query = [ns = fields.texts("namespace"), keys = fields.texts("keys")](const ItemView& view) {
    return to_text(
        {{"erased", were_erased(view, ns, keys)}, {"names_erased_user", names_erased_user(view, ns)}});
  };
  RESPOOL_CHECK(fields.status());
  exchange.engine.store().read<JsonText>(exchange.caller.space, query, exchange.json_reply());
  return {};
}

Result<> export_user(Exchange& exchange) {
  RESPOOL_TRY(subject, subject_for_user(exchange.caller, exchange.parameters[0]));
  exchange.engine.upkeep().export_user(std::move(subject), exchange.bytes_reply("application/x-ndjson"));
  return {};
}

Result<> compact(Exchange& exchange) {
  exchange.engine.upkeep().compact([reply = exchange.json_reply()](const Result<Compaction>& compaction) {
    reply(compaction.map([](Compaction done) {
      return to_text({{"bytes_before", done.bytes_before}, {"bytes_after", done.bytes_after}});
    }));
  });
  return {};
}

JsonText verification_text(const Verification& result) {
  Json problems = Json::array();
  for (const StorageProblem& problem : result.problems) {
    problems.push_back({{"file", problem.file},
                        {"position", problem.position == 0 ? Json() : Json(problem.position)},
                        {"problem", problem.what},
                        {"repaired", problem.is_repaired}});
  }
  return to_text({{"ok", result.is_sound()},
                  {"records", result.records},
                  {"streams", result.streams},
                  {"derived_rows", result.derived_rows},
                  {"found", result.found},
                  {"repaired", result.repaired},
                  {"problems", std::move(problems)}});
}

Result<> verify(Exchange& exchange) {
  Fields fields(exchange.body);
  const bool repairs = fields.flag("repair");
  fields.refuse_unknown();
  RESPOOL_CHECK(fields.status());
  exchange.engine.upkeep().verify(repairs,
                                  [reply = exchange.json_reply()](const Result<Verification>& result) {
                                    reply(result.map(verification_text));
                                  });
  return {};
}

Result<> backup_piece(Exchange& exchange) {
  exchange.engine.upkeep().backup_piece(std::string(http::find(exchange.request.query, "cursor")),
                                        exchange.bytes_reply("application/octet-stream"));
  return {};
}

}  // namespace

Routes upkeep_routes() {
  return {
      {"POST", "/respool/erase", erase_data, Needs::writer_key},
      {"POST", "/respool/erased/thread", ask_if_thread_erased, Needs::reader},
      {"POST", "/respool/erased/items", ask_if_items_erased, Needs::reader},
      {"GET", "/respool/users/*/export", export_user, Needs::writer_key},
      {"POST", "/respool/compact", compact, Needs::admin},
      {"POST", "/respool/verify", verify, Needs::admin},
      {"GET", "/respool/backup", backup_piece, Needs::admin},
  };
}

}  // namespace respool
