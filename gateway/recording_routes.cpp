// The routes through which Python records its graphs' calls, and reads them back to replay.

#include "gateway/routes.h"

namespace respool {
namespace {

EffectKind read_call_kind(Fields& fields) {
  fields.required_text("kind");
  fields.choice("kind", {"model", "tool", "store_read", "store_write"});
  return fields.choice<EffectKind>("kind").value_or(EffectKind::model);
}

CheckpointRef read_step_start(Fields& fields) {
  return {fields.text("checkpoint_ns"), {fields.required_text("checkpoint_id")}};
}

Result<> record_call(Exchange& exchange) {
  Fields fields(exchange.body);
  RecordCall command{.task = {read_step_start(fields), {fields.required_text("task_id")}},
                     .kind = read_call_kind(fields)};
  command.effect = read_call(fields, command.kind);
  if (fields.has("incarnation"))
    command.incarnation = Time(Duration(fields.integer("incarnation", 0, 0, INT64_MAX)));
  RESPOOL_CHECK(fields.status());
  exchange.engine.send(exchange.thread(), std::move(command), exchange.empty_reply());
  return {};
}

Result<> list_calls(Exchange& exchange) {
  Fields fields(exchange.body);
  ListCalls query{read_step_start(fields)};
  RESPOOL_CHECK(fields.status());
  exchange.engine.send(exchange.thread(), std::move(query), exchange.json_reply());
  return {};
}

/// A call as it would be recorded, for a replay to compare with the one that was.
Result<> mask_call(Exchange& exchange) {
  Fields fields(exchange.body);
  const Effect call = read_call(fields, read_call_kind(fields));
  RESPOOL_CHECK(fields.status());
  exchange.json_reply()(call_json(call));
  return {};
}

}  // namespace

Routes recording_routes() {
  return {
      {"POST", "/respool/threads/*/calls", record_call, Needs::writer_key},
      {"POST", "/respool/threads/*/calls/list", list_calls, Needs::key},
      {"POST", "/respool/calls/mask", mask_call, Needs::reader},
  };
}

}  // namespace respool
