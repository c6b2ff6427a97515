#pragma once

#include <span>

#include "models/embedder.h"
#include "models/embedding/onnx_api.h"
#include "models/embedding/word_piece.h"

namespace respool {

/// How a text's vector is made from those of its tokens.
enum class Pooling : std::uint8_t { mean, first_token };

/// A BERT-like encoder on ONNX Runtime.
class SentenceModel {
 public:
  /// Blocks while it reads the weights. With one thread, the model runs on the caller's.
  static Result<SentenceModel> load(const std::filesystem::path& runtime,
                                    const std::filesystem::path& weights, std::size_t threads);

  /// One unit-length vector for each of `texts`, of which there must be at least one. Blocks.
  Result<std::vector<Vector>> run(std::span<const TokenIds> texts, Pooling pooling) const;

 private:
  SentenceModel(onnx::Api api, onnx::Owned<onnx::Env> env, onnx::Owned<onnx::Session> session)
      : api_(api), env_(std::move(env)), session_(std::move(session)) {}

  Result<> read_names();
  Result<onnx::Owned<onnx::Value>> encode(std::span<const TokenIds> texts, std::size_t width) const;

  onnx::Api api_;
  onnx::Owned<onnx::Env> env_;
  onnx::Owned<onnx::Session> session_;
  std::vector<std::string> inputs_;
  std::string output_;
};

}  // namespace respool
