#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <string>

#include "events/calls.h"
#include "events/error.h"
#include "models/transport.h"

namespace respool {

/// One OpenAI-compatible chat service.
struct ModelSettings {
  std::string base_url = "https://api.openai.com/v1";
  std::string api_key;
  std::string model;  // the service's own name for it
  std::map<std::string, std::string> headers;
  Json extra_body;                              // null, or fields added to every request
  std::size_t concurrency = 1024;               // calls at once; the gateway actor queues the rest
  std::chrono::milliseconds deadline{600'000};  // for a call with all its retries
  std::chrono::milliseconds idle_timeout{300'000};
  int max_attempts = 3;
  std::chrono::milliseconds first_backoff{500};
};

/// Receives each piece of a streamed answer as a partial message: "content", and where the service sent
/// them "tool_call_chunks" and "additional_kwargs".
using ChunkCallback = std::function<void(Json chunk)>;

/// Sends `request` and returns at once. `done` gets the whole answer as an "ai" message with no id, or
/// `model_refused`, `model_failed`, `timed_out` or `cancelled`; no error holds the key or the host. The
/// answer is streamed only if `on_chunk` is set. Both callbacks run on the transport's thread and must not
/// block. `model` must outlive the call.
void chat(Transport& transport, const ModelSettings& model, ChatRequest request, Cancellation cancellation,
          ChunkCallback on_chunk, Callback<Json> done);

}  // namespace respool
