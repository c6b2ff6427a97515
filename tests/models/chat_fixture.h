#pragma once

#include <optional>

#include <gmock/gmock.h>

#include "models/chat_client.h"
#include "tests/models/stand_in.h"

namespace respool {

/// A whole reply holding `message`, which is JSON text.
inline std::string completion(const std::string& message = R"({"content": "Hi"})") {
  return R"({"choices": [{"index": 0, "finish_reason": "stop", "message": )" + message + "}]}";
}

/// One event of a stream holding `delta`, which is JSON text.
inline std::string delta(const std::string& delta) {
  return "data: " + to_text(from_text(R"({"choices": [{"index": 0, "delta": )" + delta + "}]}")) + "\n\n";
}

inline constexpr const char* kFinish =
    "data: {\"choices\": [{\"delta\": {}, \"finish_reason\": \"stop\"}]}\n\n";
inline constexpr const char* kDone = "data: [DONE]\n\n";

inline List list_of(const Json& messages) {
  std::vector<Blob> blobs;
  for (const Json& message : messages) blobs.emplace_back(to_text(message));
  return List(blobs);
}

/// A chat client that talks to a scripted stand-in for a model service.
class ChatTest : public testing::Test {
 protected:
  void serve(StandIn::Script script) {
    server_.emplace(std::move(script));
    model_.base_url = server_->url("/v1");
  }
  void serve_reply(int status, const std::string& body) {
    serve([=](const Received&, const Peer& peer) { peer.reply(status, body); });
  }
  void serve_stream(const std::vector<std::string>& pieces) {
    serve([=](const Received&, const Peer& peer) { peer.stream(pieces); });
  }

  Result<Json> ask(ChunkCallback on_chunk = nullptr, Cancellation cancellation = {}) {
    const Outcome<Json> outcome;
    chat(transport_, model_, request_, std::move(cancellation), std::move(on_chunk), outcome.callback());
    return outcome.get();
  }
  Result<Json> ask_streaming() {
    return ask([this](Json chunk) { chunks_.push_back(std::move(chunk)); });
  }

  void force_a_tool() {
    request_.tools =
        from_text(R"([{"name": "save", "description": "Saves.", "parameters": {"type": "object"}}])");
    request_.must_call = true;
  }

  Json sent(std::size_t number = 0) const { return server_->requests().at(number).json(); }
  std::size_t request_count() const { return server_->requests().size(); }

  ModelSettings model_{
      .api_key = "sk-canary", .model = "scripted", .first_backoff = std::chrono::milliseconds(1)};
  ChatRequest request_{.messages =
                           list_of(from_text(R"([{"id": "1", "type": "human", "content": "Hello"}])"))};
  Json chunks_ = Json::array();
  std::optional<StandIn> server_;
  Transport transport_;
};

}  // namespace respool
