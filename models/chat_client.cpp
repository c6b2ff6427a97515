#include "models/chat_client.h"

#include <fmt/format.h>

#include "models/chat_reader.h"
#include "models/chat_request.h"
#include "models/failure_text.h"
#include "models/retry.h"

namespace respool {
namespace {

/// One call of `chat`, which may take three requests.
struct ChatCall {
  Transport& transport;
  const ModelSettings& model;
  ChatRequest request;
  Cancellation cancellation;
  WireOptions wire;
  std::shared_ptr<ChatReader> reader;
  std::chrono::steady_clock::time_point deadline;
  Callback<Json> done;
};

void end_with(const ChatCall& call, Code code, const std::string& reason) {
  const ModelSettings& model = call.model;
  const std::string shown = safe_to_show(reason, secrets_of(model.base_url, model.api_key, model.headers));
  call.done(fail(code, fmt::format("model \"{}\": {}", model.model, shown)));
}

/// Takes out of the request what `refusal` may be about, and returns whether there was any. Services word
/// their refusals in many ways. If the reason was another, it comes again.
bool give_way(WireOptions& wire, const ServiceReply& refusal) {
  const auto names = [&](std::string_view field) { return refusal.body.find(field) != std::string::npos; };
  // The thread may hold another service's answers, in fields that this one does not know.
  const bool is_about_history = names("messages") && (names("reasoning") || names("extra_content"));
  if ((refusal.status == 400 || refusal.status == 422) && is_about_history && wire.returns_reasoning) {
    wire.returns_reasoning = false;
    return true;
  }
  if (refusal.status != 400 || wire.tool_choice != "required") return false;
  wire.tool_choice = "auto";
  return true;
}

void send(const std::shared_ptr<ChatCall>& call);

void on_reply(const std::shared_ptr<ChatCall>& call, const Result<ServiceReply>& reply) {
  if (!reply) log_failure("model", call->model.base_url, reply);
  if (!reply) return end_with(*call, model_code(reply.error().code), reply.error().message);
  if (reply->ok()) return call->done(call->reader->take_message());
  if (give_way(call->wire, *reply)) return send(call);
  log_failure("model", call->model.base_url, reply);
  end_with(*call, is_transient(reply->status) ? Code::model_failed : Code::model_refused, error_text(*reply));
}

void send(const std::shared_ptr<ChatCall>& call) {
  const ModelSettings& model = call->model;
  auto body = chat_request_body(model, call->request, call->wire);
  if (!body) {
    return call->transport.post(
        [call, error = body.error()] { end_with(*call, Code::model_refused, error.message); });
  }
  ServiceRequest request{.url = endpoint_url(model.base_url, "/chat/completions"),
                         .headers = service_headers(model.api_key, model.headers),
                         .body = std::move(*body),
                         .deadline = call->deadline,
                         .idle_timeout = model.idle_timeout,
                         .max_attempts = model.max_attempts,
                         .first_backoff = model.first_backoff,
                         .reader = call->reader};
  if (!call->request.traceparent.empty()) request.headers["traceparent"] = call->request.traceparent;
  call->transport.send(std::move(request), call->cancellation,
                       [call](const Result<ServiceReply>& reply) { on_reply(call, reply); });
}

}  // namespace

void chat(Transport& transport, const ModelSettings& model, ChatRequest request, Cancellation cancellation,
          ChunkCallback on_chunk, Callback<Json> done) {
  // "required" rather than the tool's name, which llama.cpp takes for "auto".
  const std::string_view tool_choice = request.must_call && !request.tools.empty() ? "required" : "";
  const bool stream = on_chunk != nullptr;
  send(std::make_shared<ChatCall>(ChatCall{.transport = transport,
                                           .model = model,
                                           .request = std::move(request),
                                           .cancellation = std::move(cancellation),
                                           .wire = {.stream = stream, .tool_choice = tool_choice},
                                           .reader = std::make_shared<ChatReader>(std::move(on_chunk)),
                                           .deadline = std::chrono::steady_clock::now() + model.deadline,
                                           .done = std::move(done)}));
}

}  // namespace respool
