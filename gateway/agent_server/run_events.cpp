#include "gateway/agent_server/run_events.h"

#include "gateway/exchange.h"

namespace respool {

void RunEvents::begin(const RunId& run, http::Fields headers) {
  has_begun_ = true;
  responder_->begin_events(std::move(headers));
  responder_->send_event(
      "metadata",
      JsonWriter().begin_object().key("run_id").text(run.text).raw(R"("attempt":1)").end_object().take());
}

void RunEvents::send(const RunEvent& event) {
  const bool is_message = event.mode == StreamMode::messages;
  if (!is_message || wants_tuples_) send(name_of(event.mode), event, event.data);
  if (is_message && wants_cumulative_) send_cumulative(event);
}

void RunEvents::send(std::string_view name, const RunEvent& event, std::string_view data) {
  event.ns.empty() ? responder_->send_event(name, data)
                   : responder_->send_event(std::string(name) + "|" + event.ns, data);
}

/// Mode "messages" repeats each message whole as it grows.
void RunEvents::send_cumulative(const RunEvent& event) {
  const Json pair = from_text(event.data);
  const Json& piece = pair[0];
  const std::string id(text_member(piece, "id"));
  const std::scoped_lock lock(mutex_);
  const auto [message, is_new] = partial_.try_emplace(id, Json{{"type", "ai"}, {"id", id}, {"content", ""}});
  if (is_new) send("messages/metadata", event, to_text({{id, {{"metadata", pair[1]}}}}));
  if (text_member(piece, "type") != "AIMessageChunk")
    return send("messages/complete", event, to_text(Json::array({piece})));
  message->second["content"].get_ref<std::string&>() += text_member(piece, "content");
  send("messages/partial", event, to_text(Json::array({message->second})));
}

void RunEvents::end(const Result<RunResult>& result) {
  if (!has_begun_) return responder_->respond(response_for(result.error()));
  const std::optional<Error> error = result ? result->error : result.error();
  if (error) responder_->send_event("error", to_text(in_band(*error)));
  responder_->end_events();
}

Json in_band(const Error& error) { return {{"error", name_of(error.code)}, {"message", error.message}}; }

}  // namespace respool
