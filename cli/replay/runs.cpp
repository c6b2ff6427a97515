// Finding runs: by a filter, or by a memory that they recalled.

#include "cli/replay/runs.h"

#include <fmt/format.h>

#include "cli/replay/period.h"
#include "cli/replay/step_output.h"
#include "cli/terminal.h"
#include "cli/thread_state.h"

namespace respool::cli {
namespace {

constexpr std::string_view kRunRow = "{:<19}  {:<36}  {:<36}  {:<12}  {:<24}  {}\n";
constexpr std::size_t kRunCellBytes = 100;

void print_runs_heading() {
  print(fmt::format(kRunRow, "TIME (UTC)", "THREAD", "RUN", "USER", "GRAPH", "STATUS"));
}

void print_run_row(const Json& run) {
  const auto cell = [&](std::string_view key) { return excerpt(text_member(run, key), kMaxIdBytes); };
  const std::string_view problem = text_member(member(run, "error"), "message");
  print(fmt::format(kRunRow, text_member(run, "created_at").substr(0, 19), cell("thread_id"), cell("run_id"),
                    member(run, "user_id").is_null() ? "-" : cell("user_id"),
                    cell("graph_id").empty() ? "-" : cell("graph_id") + "@" + cell("graph_version"),
                    cell("status") + (problem.empty() ? "" : ": " + excerpt(problem, kRunCellBytes))));
}

void print_source(const Json& item, const Json& source) {
  if (source.is_null()) return print("No run wrote it.\n");
  const std::string_view thread = text_member(source, "thread_id");
  print_field(0, "It came from",
              thread.empty() ? fmt::format("job {}", text_member(item, "job_id"))
                             : fmt::format("run {} of thread {}", text_member(source, "run_id"), thread));
  if (member(source, "messages").is_null()) print("  That thread has been deleted.\n");
  for (const Json& message : member(source, "messages")) print_field(1, {}, describe_message(message));
}

}  // namespace

Result<> for_each_run(Target& target, const RunFilter& filter, std::size_t limit,
                      const std::function<void(const Json& run)>& visit) {
  RESPOOL_TRY(query, read_period(filter));
  const std::map<std::string, std::string> conditions = {{"user_id", filter.user},
                                                         {"thread_id", filter.thread},
                                                         {"text", filter.text},
                                                         {"graph_id", filter.graph},
                                                         {"graph_version", filter.graph_version},
                                                         {"status", filter.status},
                                                         {"error", filter.error}};
  for (const auto& [key, value] : conditions) {
    if (!value.empty()) query[key] = value;
  }
  do {
    query["limit"] = std::min(kMaxPageSize, limit);
    RESPOOL_TRY(page, target.client().json({"POST", "/respool/runs/search", to_text(query)}));
    for (const Json& run : member(page, "runs")) visit(run);
    limit -= std::min(limit, member(page, "runs").size());
    query["cursor"] = member(page, "cursor");
  } while (limit > 0 && !query["cursor"].is_null() && can_print());
  return {};
}

Result<> list_runs(const RunsArguments& arguments) {
  RESPOOL_TRY(target, Target::inspect(arguments.client));
  std::size_t shown = 0;
  RESPOOL_CHECK(for_each_run(target, arguments.filter, arguments.limit, [&](const Json& run) {
    if (shown++ == 0 && !arguments.client.json) print_runs_heading();
    arguments.client.json ? print_json(run) : print_run_row(run);
  }));
  if (shown == 0) note("No run matches.");
  if (shown == arguments.limit) note(fmt::format("These are the newest {}; --limit lists more.", shown));
  return {};
}

Result<> store_trace(const StoreArguments& arguments) {
  RESPOOL_TRY(target, Target::inspect(arguments.client));
  const Json request = {
      {"namespace", split_labels(arguments.labels)}, {"key", arguments.key}, {"limit", arguments.limit}};
  RESPOOL_TRY(trace, target.client().json({"POST", "/respool/store/trace", to_text(request)}));
  if (arguments.client.json) {
    print_json(trace);
    return {};
  }
  print_field(0, {}, describe_item(member(trace, "item")));
  print_source(member(trace, "item"), member(trace, "source"));
  const Json& runs = member(member(trace, "recalled_by"), "runs");
  print(runs.empty() ? "No run has recalled it.\n" : "It was recalled by:\n");
  if (!runs.empty()) print_runs_heading();
  for (const Json& run : runs) print_run_row(run);
  return {};
}

}  // namespace respool::cli
