#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "events/error.h"
#include "models/transport.h"

namespace respool {

using Vector = std::vector<float>;

/// Names an OpenAI-compatible service or, if `base_url` is empty, a model to run in this process.
struct EmbedderSettings {
  std::string base_url;  // `/embeddings` is added to its path
  std::string api_key;
  std::string model;
  std::map<std::string, std::string> headers;
  std::optional<std::size_t> dimensions;  // asked of the service
  std::size_t batch_size = 64;            // texts in one request
  std::size_t max_text_bytes = 8000;      // within OpenAI's 8,192 tokens, since a token is at least a byte
  std::size_t concurrency = 4;            // requests at once for the backlog; queries never wait
  int max_attempts = 3;
  std::chrono::milliseconds first_backoff{500};
  std::chrono::milliseconds timeout{60'000};  // for one request with all its attempts

  std::filesystem::path folder;   // laid out as in docs/settings.md
  std::filesystem::path runtime;  // ONNX Runtime's shared library
  std::size_t threads = 1;

  bool english_only = false;
  bool is_hosted = false;  // the model is a hosted project's, and its workers run it
};

/// Turns texts into vectors. Safe to call from any thread. Calls that are unanswered when it is destroyed
/// end with `cancelled`.
class Embedder {
 public:
  /// Someone is waiting for a query, so it goes ahead of the backlog.
  enum class Urgency { query, backlog };

  virtual ~Embedder();

  /// Stored with each vector. It differs when the model does.
  virtual const std::string& name() const = 0;
  virtual bool english_only() const = 0;

  /// One finite unit-length vector a text, in order. Any text will do: one that is too long is cut. Never
  /// blocks. `done` runs on any thread, exactly once, and must neither block nor destroy the embedder.
  virtual void embed(std::vector<std::string> texts, Urgency urgency, Callback<std::vector<Vector>> done) = 0;
};

/// Returns without calling a service or loading a model. `transport` must outlive the embedder.
Result<std::unique_ptr<Embedder>> open_embedder(const EmbedderSettings& settings, Transport& transport);

}  // namespace respool
