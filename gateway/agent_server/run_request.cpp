#include "gateway/agent_server/run_request.h"

#include "gateway/agent_server/streams/wire_names.h"
#include "graph/run_body.h"

namespace respool {
namespace {

// A thread that was made for one run is all that remembers its Idempotency-Key.
constexpr auto kKeptForRepeats = std::chrono::hours(1);

/// The same for each try of a request with an Idempotency-Key; otherwise none.
Result<RunId> repeatable_run_id(const Exchange& exchange) {
  const std::string_view key = http::find(exchange.request.headers, "idempotency-key");
  if (key.empty()) return RunId();
  RESPOOL_CHECK(check_name("the Idempotency-Key", key, kMaxIdBytes));
  const Json scope = {exchange.caller.space, exchange.parameters, key};
  return RunId{format_uuid(hash_uuid(to_text(scope)))};
}

}  // namespace

Result<RunRequest> read_run(Exchange& exchange) {
  Fields fields(exchange.body);
  RunRequest request{.command = read_run_fields(fields),
                     .cancels_on_disconnect = is_chosen(fields, "on_disconnect", "continue", "cancel"),
                     .keeps_thread = is_chosen(fields, "on_completion", "delete", "keep")};
  request.command.listener.streaming = {read_stream_modes(fields), fields.flag("stream_subgraphs"),
                                        fields.flag("stream_resumable")};
  RESPOOL_CHECK(fields.status());
  StartRun& command = request.command;
  if (fields.has("input")) command.input = std::move(exchange.body["input"]);
  act_for(exchange, command);
  RESPOOL_TRY(id, repeatable_run_id(exchange));
  command.id = id;
  if (!exchange.parameters.empty()) return request;
  if (id) command.kept_for = kKeptForRepeats;
  if (!id) command.id = {Stamp::fresh().uuid()};
  exchange.parameters = {command.id.text};
  command.creates_thread = true;
  command.deletes_thread = !request.keeps_thread;
  return request;
}

}  // namespace respool
