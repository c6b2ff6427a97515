#include "gateway/agent_server/run_request.h"

#include <algorithm>

#include <fmt/format.h>

#include "gateway/agent_server/checkpoints.h"
#include "gateway/exchange.h"

namespace respool {
namespace {

void read_destinations(Fields& command, Destinations& destinations) {
  const Json& given = command.any("goto");
  if (given.is_null()) return;
  for (const Json& one : given.is_array() ? given : Json::array({given})) {
    if (one.is_string()) {
      destinations.emplace_back(one.get<std::string>());
    } else if (const std::string_view node = text_member(one, "node"); !node.empty()) {
      destinations.push_back(send(std::string(node), member(one, "input")));
    } else {
      command.refuse("goto", R"(must be a node's name, {"node", "input"}, or a list of them)");
    }
  }
}

void read_command(Fields command, StartRun& run) {
  run.resume = command.any("resume");
  run.update = command.object("update");
  read_destinations(command, run.go_to);
}

void read_config(Fields config, StartRun& run) {
  run.recursion_limit = config.integer("recursion_limit", kDefaultRecursionLimit, 1, kMaxRecursionLimit);
  run.configurable = config.object("configurable");
  for (const auto& item : config.object("metadata").items()) run.metadata.emplace(item.key(), item.value());
  if (!run.configurable.contains("checkpoint_id")) return;
  const std::string id = config.child("configurable").text("checkpoint_id");
  if (!run.from) run.from = {id};
  run.configurable.erase("checkpoint_id");
}

void read_stream_modes(Fields& fields, RunRequest& request) {
  static const Names known = {"values", "updates",     "messages-tuple", "custom",
                              "tasks",  "checkpoints", "debug",          "messages"};
  Listener& listener = request.command.listener;
  listener.subgraphs = fields.flag("stream_subgraphs");
  for (const std::string& name : fields.texts("stream_mode")) {
    const auto found = std::ranges::find(known, name);
    if (found == known.end())
      return fields.refuse("stream_mode", fmt::format("cannot be \"{}\"{}", name, hint(name, known)));
    request.wants_tuples |= name == "messages-tuple";
    request.wants_cumulative |= name == "messages";
    // The names stand in the order of StreamMode.
    listener.modes.push_back(name == "messages" ? StreamMode::messages
                                                : static_cast<StreamMode>(found - known.begin()));
  }
  if (listener.modes.empty()) listener.modes = {StreamMode::values};
}

std::optional<Names> read_pauses(Fields& fields, std::string_view key) {
  return fields.has(key) ? std::optional(fields.texts(key)) : std::nullopt;
}

bool is_chosen(Fields& fields, std::string_view key, const char* fallback, const char* other) {
  return fields.has(key) && fields.choice(key, {fallback, other}) == 1;
}

}  // namespace

Result<RunRequest> read_run_request(Json& body) {
  Fields fields(body);
  const CheckpointRef from = read_checkpoint(fields);
  if (!from.ns.empty())
    fields.refuse("checkpoint",
                  "must be one of the root graph; edit a subgraph's state, then run with no checkpoint");
  const Durability durability = fields.flag("checkpoint_during", true) ? Durability::async : Durability::exit;
  RunRequest request{
      .command = {.graph = fields.required_text("assistant_id"),
                  .from = from.id,
                  .metadata = fields.object("metadata"),
                  .context = fields.object("context"),
                  .durability = fields.choice<Durability>("durability").value_or(durability),
                  .multitask = fields.choice<Multitask>("multitask_strategy").value_or(Multitask::enqueue),
                  .interrupt_before = read_pauses(fields, "interrupt_before"),
                  .interrupt_after = read_pauses(fields, "interrupt_after"),
                  .creates_thread = is_chosen(fields, "if_not_exists", "reject", "create")},
      .cancels_on_disconnect = is_chosen(fields, "on_disconnect", "continue", "cancel"),
      .keeps_thread = is_chosen(fields, "on_completion", "delete", "keep")};
  if (fields.has("config")) read_config(fields.child("config"), request.command);
  if (fields.has("command")) read_command(fields.child("command"), request.command);
  read_stream_modes(fields, request);
  refuse_unsupported(fields, {"after_seconds", "webhook"});
  const bool has_input = fields.object("input").is_object();
  RESPOOL_CHECK(fields.status());
  if (has_input) request.command.input = std::move(body["input"]);
  return request;
}

}  // namespace respool
