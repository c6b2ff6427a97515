#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/target.h"
#include "cli/terminal.h"

namespace respool::cli {
namespace {

constexpr std::size_t kPageSize = 100;

void print_events(const Json& record) {
  for (Json event : member(record, "events")) {
    const std::string type(text_member(event, "type"));
    event.erase("type");
    print(fmt::format("{:>5}  {}  {}  {}\n", to_text(member(record, "seq")), text_member(record, "time"),
                      type, to_text(event)));
  }
}

Result<std::string> stream_path(const EventsArguments& arguments) {
  if (!arguments.thread.empty()) return thread_path(arguments.thread);
  if (!arguments.memory_namespace.empty())
    return "/namespaces/" + http::url_encode(arguments.memory_namespace);
  return fail(Code::invalid_argument, "name a thread, or a namespace with --namespace");
}

}  // namespace

Result<> events(const EventsArguments& arguments) {
  RESPOOL_TRY(path, stream_path(arguments));
  RESPOOL_TRY(target, Target::inspect(arguments.client));
  const bool follows = arguments.follow && !target.is_in_process();
  const std::string query =
      fmt::format("/respool{}/events?limit={}{}", path, kPageSize, follows ? "&wait=true" : "");

  std::string after = arguments.after ? fmt::format("&after={}", *arguments.after) : "";
  while (can_print()) {
    RESPOOL_TRY(records, target.client().json({.target = query + after}));
    if (records.empty() && !follows && after.empty()) {
      return fail(Code::not_found,
                  fmt::format("there are no events for \"{}\"",
                              arguments.thread.empty() ? arguments.memory_namespace : arguments.thread));
    }
    if (records.empty() && !follows) break;
    for (const Json& record : records) {
      arguments.client.json ? print_json(record) : print_events(record);
      after = "&after=" + http::url_encode(to_text(member(record, "seq")));
    }
  }
  if (arguments.follow && !follows) note("No server is writing to this folder. To follow one, pass --url.");
  return {};
}

}  // namespace respool::cli
