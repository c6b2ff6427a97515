#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "events/error.h"
#include "load/simulator/reply.h"

namespace respool::load {

struct SimulatorOptions {
  std::string host = "127.0.0.1";
  std::uint16_t port = 0;                // 0 picks a free one
  std::chrono::milliseconds latency{0};  // until the first token
  unsigned tokens_per_second = 0;        // of each call; 0 sends all its tokens at once
  double error_rate = 0;                 // the share of chat calls that fail, with 429 and 500 by turns
  ReplyOptions replies;
};

/// Serves POST /v1/chat/completions as an OpenAI-compatible service does, with made-up answers (see
/// SimulatedReply), POST /v1/embeddings, at once (see simulated_embeddings), and its counts at GET /stats.
/// It shows what the plumbing costs, and says nothing about the quality of any model. A waiting call holds
/// no thread.
class Simulator {
 public:
  /// Serves on its own threads until destroyed.
  static Result<std::unique_ptr<Simulator>> start(SimulatorOptions options);
  virtual ~Simulator() = default;

  /// The base URL, such as "http://127.0.0.1:8124/v1".
  virtual std::string url() const = 0;
  /// How many chat completions it has been asked for.
  virtual std::size_t calls() const = 0;
};

}  // namespace respool::load
