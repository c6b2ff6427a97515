#include "gateway/agent_server/run_request.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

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

/// As W3C Trace Context has it, a header that is not well formed is ignored, and one of a later version is
/// read as far as version 00 goes.
std::string read_traceparent(const Exchange& exchange) {
  constexpr std::string_view kZeros = "00-00000000000000000000000000000000-0000000000000000-00";
  const std::string_view given = http::find(exchange.request.headers, "traceparent");
  const std::string_view known = given.substr(0, kZeros.size());
  const auto fits = [](char c, char zero) {
    return zero == '-' ? c == '-' : (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
  };
  if (!std::ranges::equal(known, kZeros, fits) || given.starts_with("ff")) return {};
  if (given != known && (given.starts_with("00") || given[known.size()] != '-')) return {};
  const bool has_ids =
      known.substr(3, 32) != kZeros.substr(3, 32) && known.substr(36, 16) != kZeros.substr(36, 16);
  return has_ids ? std::string("00").append(known.substr(2)) : "";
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
  if (exchange.caller.clearance) command.thread_metadata = member(exchange.body, "thread_metadata");
  for (auto& [name, value] : exchange.access.headers_for_run(exchange.request))
    command.configurable[name] = std::move(value);
  act_for(exchange, command);
  command.traceparent = read_traceparent(exchange);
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

std::function<void(const RunId&)> run_canceller(const Exchange& exchange) {
  return [&engine = exchange.engine, thread = exchange.thread()](const RunId& run) {
    engine.send(thread, CancelRun{.run = run, .reason = "its client disconnected"},
                [](const Result<>& /*outcome*/) {});
  };
}

Result<> check_batch(const Json& bodies) {
  if (!bodies.is_array()) return fail(Code::invalid_argument, "the body must be a list of runs");
  if (bodies.size() <= kMaxBatchRuns) return {};
  return fail(Code::too_large, fmt::format("a batch is limited to {} runs", kMaxBatchRuns));
}

Json in_snake_case(Json body) {
  if (!body.is_object()) return body;
  Json renamed = Json::object();
  for (const auto& item : body.items()) {
    std::string key;
    for (const unsigned char c : item.key()) {
      if (std::isupper(c) != 0) key += '_';
      key += static_cast<char>(std::tolower(c));
    }
    renamed[key] = std::move(item.value());
  }
  return renamed;
}

}  // namespace respool
