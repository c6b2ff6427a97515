#include <algorithm>

#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/target.h"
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

}  // namespace

Result<> history(const HistoryArguments& arguments) {
  RESPOOL_TRY(target, Target::inspect(arguments.client));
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
  return {};
}

}  // namespace respool::cli
