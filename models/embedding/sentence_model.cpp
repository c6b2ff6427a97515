#include "models/embedding/sentence_model.h"

#include <algorithm>
#include <array>

#include "models/embedding/pending_text.h"

namespace respool {
namespace {

/// The input `name` for `texts`, in rows that are padded with zeros to `width`.
Result<TokenIds> model_input(const std::string& name, std::span<const TokenIds> texts, std::size_t width) {
  TokenIds rows(texts.size() * width);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (name == "input_ids") {
      std::ranges::copy(texts[i], &rows[i * width]);
    } else if (name == "attention_mask") {
      std::fill_n(&rows[i * width], texts[i].size(), 1);
    } else if (name != "token_type_ids") {
      return fail(Code::model_failed, "the model has an input that BERT does not: " + name);
    }
  }
  return rows;
}

/// The size of each token's vector in `output`.
Result<std::size_t> dimensions_of(const onnx::Api& api, onnx::Value* output, std::size_t texts,
                                  std::size_t width) {
  RESPOOL_TRY(info, api.make<onnx::TensorInfo>(onnx::kGetTensorTypeAndShape, output));
  int elements = 0;
  std::size_t rank = 0;
  std::array<std::int64_t, 3> shape{};
  RESPOOL_CHECK(api.call(onnx::kGetTensorElementType, info.get(), &elements));
  RESPOOL_CHECK(api.call(onnx::kGetDimensionsCount, info.get(), &rank));
  RESPOOL_CHECK(api.call(onnx::kGetDimensions, info.get(), shape.data(), std::min(rank, shape.size())));
  if (elements != onnx::kFloatElements || rank != shape.size() || std::cmp_not_equal(shape[0], texts) ||
      std::cmp_not_equal(shape[1], width)) {
    return fail(Code::model_failed, "the model's first output is not a vector of floats for each token");
  }
  return static_cast<std::size_t>(shape[2]);
}

/// The sum has the mean's direction, and only the direction is kept.
Result<Vector> pool_tokens(std::span<const float> tokens, std::size_t dimensions) {
  Vector sum(dimensions);
  for (; !tokens.empty(); tokens = tokens.subspan(dimensions)) {
    std::transform(sum.begin(), sum.end(), tokens.begin(), sum.begin(), std::plus());
  }
  return to_unit_length(std::move(sum));
}

}  // namespace

Result<SentenceModel> SentenceModel::load(const std::filesystem::path& runtime,
                                          const std::filesystem::path& weights, std::size_t threads) {
  RESPOOL_TRY(api, onnx::Api::load(runtime));
  RESPOOL_TRY(env, api.make<onnx::Env>(onnx::kCreateEnv, onnx::kLogOnlyFatal, "respool"));
  RESPOOL_CHECK(api.call(onnx::kDisableTelemetryEvents, env.get()));

  RESPOOL_TRY(options, api.make<onnx::SessionOptions>(onnx::kCreateSessionOptions));
  RESPOOL_CHECK(api.call(onnx::kSetIntraOpNumThreads, options.get(), static_cast<int>(threads)));
  // Its idle threads would otherwise spin on cores that the server needs.
  RESPOOL_CHECK(
      api.call(onnx::kAddSessionConfigEntry, options.get(), "session.intra_op.allow_spinning", "0"));
  // It would keep a plan of memory for every shape of batch that it has seen.
  RESPOOL_CHECK(api.call(onnx::kDisableMemPattern, options.get()));
  RESPOOL_TRY(session,
              api.make<onnx::Session>(onnx::kCreateSession, env.get(), weights.c_str(), options.get()));

  SentenceModel model(api, std::move(env), std::move(session));
  RESPOOL_CHECK(model.read_names());
  return model;
}

Result<> SentenceModel::read_names() {
  onnx::Allocator* allocator = nullptr;
  RESPOOL_CHECK(api_.call(onnx::kGetAllocatorWithDefaultOptions, &allocator));
  const auto read = [&](auto function, std::size_t index, std::string& name) -> Result<> {
    char* text = nullptr;
    RESPOOL_CHECK(api_.call(function, session_.get(), index, allocator, &text));
    name = text;
    return api_.call(onnx::kAllocatorFree, allocator, text);
  };
  std::size_t count = 0;
  RESPOOL_CHECK(api_.call(onnx::kSessionGetInputCount, session_.get(), &count));
  inputs_.resize(count);
  for (std::size_t i = 0; i < count; ++i) RESPOOL_CHECK(read(onnx::kSessionGetInputName, i, inputs_[i]));
  return read(onnx::kSessionGetOutputName, 0, output_);
}

Result<onnx::Owned<onnx::Value>> SentenceModel::encode(std::span<const TokenIds> texts,
                                                       std::size_t width) const {
  RESPOOL_TRY(memory, api_.make<onnx::MemoryInfo>(onnx::kCreateCpuMemoryInfo, onnx::kDeviceAllocator,
                                                  onnx::kDefaultMemory));
  const std::array shape{static_cast<std::int64_t>(texts.size()), static_cast<std::int64_t>(width)};
  std::vector<std::pair<TokenIds, onnx::Owned<onnx::Value>>> owners;  // a tensor only points at its numbers
  std::vector<const char*> names;
  std::vector<onnx::Value*> tensors;
  for (const std::string& name : inputs_) {
    RESPOOL_TRY(numbers, model_input(name, texts, width));
    RESPOOL_TRY(tensor, api_.make<onnx::Value>(onnx::kCreateTensorWithDataAsOrtValue, memory.get(),
                                               numbers.data(), std::span(numbers).size_bytes(), shape.data(),
                                               shape.size(), onnx::kInt64Elements));
    names.push_back(name.c_str());
    tensors.push_back(tensor.get());
    owners.emplace_back(std::move(numbers), std::move(tensor));
  }
  const std::array outputs{output_.c_str()};
  return api_.make<onnx::Value>(onnx::kRun, session_.get(), nullptr, names.data(), tensors.data(),
                                tensors.size(), outputs.data(), outputs.size());
}

Result<std::vector<Vector>> SentenceModel::run(std::span<const TokenIds> texts, Pooling pooling) const {
  const std::size_t width = std::ranges::max_element(texts, {}, &TokenIds::size)->size();
  RESPOOL_TRY(output, encode(texts, width));
  RESPOOL_TRY(dimensions, dimensions_of(api_, output.get(), texts.size(), width));
  void* numbers = nullptr;
  RESPOOL_CHECK(api_.call(onnx::kGetTensorMutableData, output.get(), &numbers));

  std::vector<Vector> vectors;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const float* const row = static_cast<const float*>(numbers) + (i * width * dimensions);
    const std::size_t tokens = pooling == Pooling::mean ? texts[i].size() : 1;
    RESPOOL_TRY(vector, pool_tokens({row, tokens * dimensions}, dimensions));
    vectors.push_back(std::move(vector));
  }
  return vectors;
}

}  // namespace respool
