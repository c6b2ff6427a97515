#include "cli/memory.h"

#include <fmt/format.h>

#include "cli/files.h"
#include "cli/target.h"
#include "cli/terminal.h"

namespace respool::cli {
namespace {

constexpr std::size_t kMemoryExcerptBytes = 400;
constexpr std::size_t kShownTimeLength = 19;

Result<Json> scope_of(const MemoryArguments& arguments) {
  Json scope = Json::object();
  if (arguments.user) scope["user_id"] = *arguments.user;
  if (arguments.agent) scope["agent_id"] = *arguments.agent;
  if (arguments.app) scope["app_id"] = *arguments.app;
  if (arguments.run) scope["run_id"] = *arguments.run;
  if (scope.empty())
    return fail(Code::invalid_argument, "say whose memories with --user, --agent, --app or --run");
  return scope;
}

/// The body of a search or a listing.
Result<Json> selection_of(const MemoryArguments& arguments) {
  RESPOOL_TRY(scope, scope_of(arguments));
  Json request = {{"filters", scope}};
  if (arguments.time) request["as_of"] = *arguments.time;
  return request;
}

std::string memory_path(const MemoryArguments& arguments) {
  return "/v1/memories/" + http::url_encode(arguments.id) + '/';
}

std::string cell(const Json& object, std::string_view key) {
  return excerpt(text_member(object, key), kMemoryExcerptBytes);
}

std::string time_cell(const Json& object) {
  return std::string(text_member(object, "updated_at").substr(0, kShownTimeLength));
}

/// Makes one call, to a server that has the model and the embedder of the settings.
Result<Json> call_memory(const MemoryArguments& arguments, http::Call call, bool may_create = false) {
  RESPOOL_TRY(options, local_settings(arguments.client, arguments.settings));
  options.engine.resume_work = false;
  RESPOOL_TRY(target, may_create ? Target::open(arguments.client, std::move(options))
                                 : Target::inspect(arguments.client, std::move(options)));
  return target.client().json(std::move(call));
}

void print_outcome(const Json& reply) {
  for (const Json& change : member(reply, "results"))
    print(fmt::format("{:<6}  {:<36}  {}\n", cell(change, "event"), cell(change, "id"),
                      cell(change, "memory")));
  for (const Json& warning : member(reply, "warnings")) note("warning: " + warning.get<std::string>());
  note(cell(reply, "message"));
  if (reply.contains("event_id") && member(reply, "count") != 0 && member(reply, "results") != Json::array())
    note("To take this back: respool memory undo " + cell(reply, "event_id"));
}

}  // namespace

Result<> memory_add(const MemoryArguments& arguments) {
  RESPOOL_TRY(request, scope_of(arguments));
  RESPOOL_TRY(text, text_or_input(arguments.text));
  request["messages"] = text;
  request["infer"] = !arguments.verbatim;
  if (arguments.graph) request["enable_graph"] = true;
  if (arguments.time) request["timestamp"] = *arguments.time;
  RESPOOL_TRY(reply, call_memory(arguments, {"POST", "/v3/memories/add/", to_text(request)}, true));
  arguments.client.json ? print_json(reply) : print_outcome(reply);
  return {};
}

Result<> memory_search(const MemoryArguments& arguments) {
  RESPOOL_TRY(request, selection_of(arguments));
  RESPOOL_TRY(text, text_or_input(arguments.text));
  request["query"] = text;
  request["top_k"] = arguments.limit;
  request["hops"] = arguments.graph ? 2 : 1;
  RESPOOL_TRY(reply, call_memory(arguments, {"POST", "/v3/memories/search/", to_text(request)}));
  if (arguments.client.json) {
    for (const Json& memory : reply["results"]) print_json(memory);
    return {};
  }
  print(fmt::format("{:<5}  {:<36}  {}\n", "SCORE", "ID", "MEMORY"));
  for (const Json& memory : reply["results"])
    print(fmt::format("{:.3f}  {:<36}  {}\n", memory["score"].get<double>(), cell(memory, "id"),
                      cell(memory, "memory")));
  for (const Json& relation : member(reply, "relations"))
    print(fmt::format("{} -{}-> {}\n", cell(relation, "source"), cell(relation, "relationship"),
                      cell(relation, "target")));
  return {};
}

Result<> memory_list(const MemoryArguments& arguments) {
  constexpr std::string_view kRow = "{:<36}  {:<19}  {}\n";
  RESPOOL_TRY(request, selection_of(arguments));
  RESPOOL_TRY(memories, call_memory(arguments, {"POST", "/v2/memories/", to_text(request)}));
  if (!arguments.client.json) print(fmt::format(kRow, "ID", "UPDATED (UTC)", "MEMORY"));
  for (const Json& memory : memories)
    arguments.client.json
        ? print_json(memory)
        : print(fmt::format(kRow, cell(memory, "id"), time_cell(memory), cell(memory, "memory")));
  return {};
}

Result<> memory_update(const MemoryArguments& arguments) {
  RESPOOL_TRY(text, text_or_input(arguments.text));
  RESPOOL_TRY(memory, call_memory(arguments, {"PUT", memory_path(arguments), to_text({{"text", text}})}));
  if (arguments.client.json) print_json(memory);
  return {};
}

Result<> memory_delete(const MemoryArguments& arguments) {
  const Result<Json> scope = scope_of(arguments);
  if (arguments.id.empty() != arguments.all || (!arguments.all && scope))
    return fail(Code::invalid_argument, "give either a memory's id, or --all and whose memories");
  std::string path = memory_path(arguments);
  if (arguments.all) {
    RESPOOL_CHECK(scope);
    path = "/v1/memories/?";
    for (const auto& id : scope->items())
      path += id.key() + '=' + http::url_encode(id.value().get<std::string>()) + '&';
  }
  RESPOOL_TRY(reply, call_memory(arguments, {"DELETE", path}));
  arguments.client.json ? print_json(reply) : print_outcome(reply);
  return {};
}

Result<> memory_history(const MemoryArguments& arguments) {
  RESPOOL_TRY(changes, call_memory(arguments, {"GET", memory_path(arguments) + "history/"}));
  for (const Json& change : changes) {
    if (arguments.client.json) {
      print_json(change);
      continue;
    }
    print(
        fmt::format("{}  {:<6}  {}\n", time_cell(change), cell(change, "event"), cell(change, "new_memory")));
    for (const Json& message : change["input"])
      print(fmt::format("    because {} said: {}\n",
                        cell(message, message.contains("name") ? "name" : "role"), cell(message, "content")));
    if (change["thread_id"].is_string())
      print(fmt::format("    from thread {}\n", cell(change, "thread_id")));
  }
  return {};
}

Result<> memory_undo(const MemoryArguments& arguments) {
  RESPOOL_TRY(event,
              call_memory(arguments, {"POST", "/respool/facts/undo", to_text({{"event_id", arguments.id}})}));
  arguments.client.json ? print_json(event)
                        : note(fmt::format("Changes taken back: {}.", event["results"].size()));
  return {};
}

}  // namespace respool::cli
