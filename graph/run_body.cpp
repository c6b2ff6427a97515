#include "graph/run_body.h"

#include <fmt/format.h>

namespace respool {
namespace {

void read_command(Fields command, StartRun& run) {
  run.resume = command.any("resume");
  run.update = command.object("update");
  run.go_to = read_destinations(command);
}

void read_config(Fields config, StartRun& run) {
  run.recursion_limit = config.integer("recursion_limit", kDefaultRecursionLimit, 1, kMaxRecursionLimit);
  run.configurable = config.object("configurable");
  run.tags = config.texts("tags");
  for (const auto& item : config.object("metadata").items()) run.metadata.emplace(item.key(), item.value());
  if (!run.configurable.contains("checkpoint_id")) return;
  const std::string id = config.child("configurable").text("checkpoint_id");
  if (!run.from) run.from = {id};
  run.configurable.erase("checkpoint_id");
}

std::optional<Names> read_run_pauses(Fields& fields, std::string_view key) {
  return fields.has(key) ? std::optional(fields.texts(key)) : std::nullopt;
}

}  // namespace

StartRun read_run_fields(Fields& fields) {
  const CheckpointRef from = read_checkpoint(fields);
  if (!from.ns.empty())
    fields.refuse("checkpoint",
                  "must be one of the root graph; edit a subgraph's state, then run with no checkpoint");
  const Durability durability = fields.flag("checkpoint_during", true) ? Durability::async : Durability::exit;
  StartRun run{.graph = fields.required_text("assistant_id"),
               .from = from.id,
               .metadata = fields.object("metadata"),
               .context = fields.object("context"),
               .durability = fields.choice<Durability>("durability").value_or(durability),
               .multitask = fields.choice<Multitask>("multitask_strategy").value_or(Multitask::enqueue),
               .interrupt_before = read_run_pauses(fields, "interrupt_before"),
               .interrupt_after = read_run_pauses(fields, "interrupt_after"),
               .creates_thread = is_chosen(fields, "if_not_exists", "reject", "create"),
               .delay = from_seconds(fields.number("after_seconds", 0, 0, kMaxDelaySeconds)),
               .webhook = fields.text("webhook")};
  if (fields.has("config")) read_config(fields.child("config"), run);
  if (fields.has("command")) read_command(fields.child("command"), run);
  fields.object("input");
  return run;
}

CheckpointRef read_checkpoint(Fields& fields) {
  const std::string id = fields.text("checkpoint_id");
  if (!fields.has("checkpoint")) return {.id = {id}};
  Fields checkpoint = fields.child("checkpoint");
  return {checkpoint.text("checkpoint_ns"), {checkpoint.text("checkpoint_id", id)}};
}

Destinations read_destinations(Fields& command) {
  const Json& given = command.any("goto");
  if (given.is_null()) return {};
  Destinations destinations;
  for (const Json& one : given.is_array() ? given : Json::array({given})) {
    if (one.is_string()) {
      destinations.emplace_back(one.get<std::string>());
    } else if (const std::string_view node = text_member(one, "node"); !node.empty()) {
      destinations.push_back(send(std::string(node), member(one, "input")));
    } else {
      command.refuse("goto", R"(must be a node's name, {"node", "input"}, or a list of them)");
    }
  }
  return destinations;
}

ExpiryStrategy read_expiry_strategy(Fields& fields) {
  return is_chosen(fields, "strategy", "delete", "keep_latest") ? ExpiryStrategy::keep_latest
                                                                : ExpiryStrategy::delete_thread;
}

bool is_chosen(Fields& fields, std::string_view key, const char* fallback, const char* other) {
  return fields.has(key) && fields.choice(key, {fallback, other}) == 1;
}

Result<> check_configuration(const Json& stored) {
  if (to_text(stored).size() > kMaxConfigurationBytes) {
    return fail(Code::too_large,
                fmt::format("an assistant or a cron is limited to {} bytes", kMaxConfigurationBytes));
  }
  Json configurable = member(member(stored, "config"), "configurable");
  const Json secrets = take_secrets(configurable);
  if (secrets.is_null()) return {};
  return fail(
      Code::invalid_argument,
      fmt::format("\"config.configurable.{}\" looks like a secret, and those are never stored; send it "
                  "with each run, or put it in \"context\" to have it stored",
                  secrets.begin().key()));
}

Json overlaid(Json base, const Json& over) {
  if (base.is_null()) return over;
  if (over.is_object()) base.update(over);
  return base;
}

}  // namespace respool
