#include <algorithm>

#include <fmt/format.h>

#include "cli/replay/recordings.h"
#include "cli/replay/step_output.h"
#include "cli/terminal.h"
#include "cli/thread_state.h"

namespace respool::cli {
namespace {

constexpr std::size_t kCheckpointsPerPage = 50;  // each state holds the whole conversation
constexpr std::size_t kExcerptBytes = 60;
constexpr std::string_view kRow = "{:<36}  {:<19}  {:>5}  {:<6}  {:<12}  {}\n";

std::string next_nodes(const Json& state) {
  std::vector<std::string> nodes;
  for (const Json& node : member(state, "next"))
    nodes.push_back(node.is_string() ? node.get<std::string>() : "?");
  return nodes.empty() ? "-" : fmt::format("{}", fmt::join(nodes, ","));
}

std::string last_message(const Json& state) {
  const Json& messages = messages_of(state);
  if (!messages.is_array() || messages.empty()) return "-";
  return excerpt(describe_message(messages.back()), kExcerptBytes);
}

void print_row(const Json& state) {
  const Json& metadata = member(state, "metadata");
  const std::string_view to_the_second = text_member(state, "created_at").substr(0, 19);
  print(fmt::format(kRow, checkpoint_id(state), to_the_second, to_text(member(metadata, "step")),
                    text_member(metadata, "source"), next_nodes(state), last_message(state)));
}

Result<> list_checkpoints(Target& target, const HistoryArguments& arguments) {
  const std::string path = thread_path(arguments.thread) + "/history";
  Json query = Json::object();
  for (std::size_t shown = 0; shown < arguments.limit && can_print();) {
    query["limit"] = std::min(kCheckpointsPerPage, arguments.limit - shown);
    RESPOOL_TRY(page, target.client().json({"POST", path, to_text(query)}));
    if (shown == 0 && !arguments.client.json) {
      print(fmt::format(kRow, "CHECKPOINT", "TIME (UTC)", "STEP", "SOURCE", "NEXT", "LAST MESSAGE"));
    }
    if (page.empty()) break;
    for (const Json& state : page) arguments.client.json ? print_json(state) : print_row(state);
    shown += page.size();
    query["before"] = checkpoint_id(page.back());
  }
  if (!arguments.client.json) note("For prompts, answers and calls, add --steps or --run ID.");
  return {};
}

Result<> show_steps(Recordings& recordings, const HistoryArguments& arguments) {
  const bool is_json = arguments.client.json;
  StepPrinter printer(arguments.full || is_json);
  Json query = printer.query();
  query["run_id"] = arguments.run;
  RESPOOL_TRY(last_page, recordings.for_each_step(std::move(query), [&](const Json& step, const Json& page) {
    is_json ? print_json(step) : printer.print_step(step, member(page, "runs"));
    return true;
  }));
  if (!is_json) printer.print_totals(last_page);
  return {};
}

Result<> show_diff(Recordings& recordings, const HistoryArguments& arguments) {
  const Json request = {{"from", arguments.diff[0]},
                        {"to", arguments.diff.size() > 1 ? arguments.diff[1] : ""}};
  RESPOOL_TRY(diff, recordings.post("diff", request));
  const Json& changes = member(diff, "changes");
  arguments.client.json ? print_json(diff) : print_changes(0, changes);
  if (changes.empty() && !arguments.client.json) print("The two states are the same.\n");
  return {};
}

}  // namespace

Result<> history(const HistoryArguments& arguments) {
  if (arguments.thread.empty() && !arguments.file)
    return fail(Code::invalid_argument, "name a thread or an exported file");
  RESPOOL_TRY(recordings, Recordings::open(arguments, nullptr));
  if (!arguments.diff.empty()) return show_diff(recordings, arguments);
  const bool wants_steps =
      arguments.steps || arguments.full || !arguments.run.empty() || file_named_by(arguments);
  return wants_steps ? show_steps(recordings, arguments) : list_checkpoints(recordings.keeper(), arguments);
}

}  // namespace respool::cli
