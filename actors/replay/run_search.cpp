#include "actors/replay/run_search.h"

#include <algorithm>

#include <fmt/format.h>

#include "actors/replay/stored_threads.h"
#include "actors/services.h"
#include "graph/effects.h"
#include "graph/replay/mentions.h"
#include "memory/item_json.h"
#include "persistence/job_tables.h"

namespace respool {
namespace {

// A search by text answers after this many, with a cursor, so that it holds no thread for long.
constexpr std::size_t kRunsReadPerPage = 5000;

Result<RunPage> indexed_runs(Services& services, const RunQuery& query) {
  RESPOOL_CHECK(check_space(query.space));
  const auto find = [&](const Transaction& txn) { return find_runs(txn, query); };
  return wait_for<RunPage>([&](Callback<RunPage> done) {
    services.read_rows<RunPage>(StreamKind::thread, find, std::move(done));
  });
}

Result<RunPage> runs_with_text(Services& services, const RunSearch& search) {
  RunQuery query = search;
  query.limit = kRunsReadPerPage;
  RESPOOL_TRY(candidates, indexed_runs(services, query));
  RunPage page{.cursor = candidates.cursor};
  std::map<ThreadId, std::set<RunId>> mentioning;
  for (RunRow& run : candidates.runs) {
    if (page.runs.size() == search.limit) {
      page.cursor = cursor_after(page.runs.back());
      break;
    }
    const auto [runs, is_new] = mentioning.try_emplace(run.thread);
    if (is_new) {
      const auto recording = read_events(services, search.space, run.thread);
      if (!recording && recording.error().code != Code::not_found) return fail(recording.error());
      if (recording) runs->second = runs_mentioning(*recording, search.text);
    }
    if (runs->second.contains(run.id)) page.runs.push_back(std::move(run));
  }
  return page;
}

JsonWriter& write_run_page(JsonWriter& out, const RunPage& page) {
  out.begin_object().key("runs").begin_array();
  for (const RunRow& run : page.runs) {
    out.begin_object().key("run_id").text(run.id.text).key("thread_id").text(run.thread.text).key("user_id");
    run.subject.empty() ? out.null() : out.text(run.subject);
    out.key("graph_id").text(run.graph).key("graph_version").text(run.graph_version);
    out.key("status").text(name_of(run.status)).key("created_at").text(iso_time(run.created_at));
    out.key("updated_at").text(iso_time(run.created_at + run.took));
    if (run.error)
      out.key("error").json({{"error", name_of(run.error->code)}, {"message", run.error->message}});
    out.end_object();
  }
  out.end_array().key("cursor");
  return (page.cursor.empty() ? out.null() : out.text(page.cursor)).end_object();
}

/// Of a job that was handed its messages directly, as Mem0's add does.
Result<Json> source_in_job(Services& services, const std::string& space, const Origin& origin) {
  const auto read = [&](const ItemView& view) { return messages_given_to(view, origin.job); };
  RESPOOL_TRY(given, wait_for<std::string>(
                         [&](auto done) { services.store.read<std::string>(space, read, std::move(done)); }));
  Json messages = given.empty() ? Json::array() : from_text(given);
  std::erase_if(messages.get_ref<Json::array_t&>(), [&](const Json& message) {
    return !origin.messages.empty() && std::ranges::count(origin.messages, text_member(message, "id")) == 0;
  });
  return Json{{"thread_id", nullptr}, {"run_id", nullptr}, {"messages", std::move(messages)}};
}

/// Null if neither a run nor a job wrote it. Its messages are null if their thread has been deleted.
Result<Json> source_of(Services& services, const std::string& space, const Origin& origin) {
  if (!origin.thread) return origin.job ? source_in_job(services, space, origin) : Json();
  Json source = {{"thread_id", origin.thread.text}, {"run_id", origin.run.text}, {"messages", nullptr}};
  const auto recording = read_events(services, space, origin.thread);
  if (!recording && recording.error().code != Code::not_found) return fail(recording.error());
  if (recording) source["messages"] = source_messages(*recording, origin.run, origin.messages);
  return source;
}

}  // namespace

Result<JsonText> list_runs_found(Services& services, const RunSearch& search) {
  RESPOOL_TRY(page, search.text.empty() ? indexed_runs(services, search) : runs_with_text(services, search));
  JsonWriter out;
  return write_run_page(out, page).take();
}

Result<JsonText> describe_memory(Services& services, const std::string& space, const ItemHistory& item,
                                 std::size_t limit) {
  const ItemKey& at = item.at;
  RESPOOL_TRY(last, services.store.ask(item, {space}));
  if (last.empty())
    return fail(Code::not_found, fmt::format("there is no item \"{}\" in {}", at.key, fmt::join(at.ns, ".")));
  RESPOOL_TRY(source, source_of(services, space, last.front().origin));
  RESPOOL_TRY(runs, indexed_runs(services, {.space = space, .recalled = mark_of(at), .limit = limit}));
  JsonWriter out;
  out.begin_object().key("item").raw(reply_json(std::optional(last.front()))).key("source").json(source);
  return write_run_page(out.key("recalled_by"), runs).end_object().take();
}

}  // namespace respool
