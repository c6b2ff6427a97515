#include "models/embedding/model_folder.h"

#include <array>
#include <fstream>
#include <sstream>

#include <fmt/format.h>
#include <xxhash.h>

#include "events/fields.h"

namespace respool {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable);
}

Result<std::string> read_whole_file(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) return fail(Code::invalid_argument, "cannot read " + path.string());
  std::ostringstream text;
  text << file.rdbuf();
  return std::move(text).str();
}

Result<Json> read_json_file(const fs::path& path) {
  RESPOOL_TRY(text, read_whole_file(path));
  return parse_json(text).map_error([&](const Error& error) {
    return Error{error.code, fmt::format("{}: {}", path.string(), error.message)};
  });
}

/// The file's size and evenly spread pieces of it. Reading all the weights would hold up the server's start,
/// and the pieces lie closer together than a layer is long, so training any layer changes them.
Result<std::string> sample_of(const fs::path& path) {
  constexpr std::streamoff kPieces = 256;
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) return fail(Code::invalid_argument, "cannot read " + path.string());
  const std::streamoff size = file.tellg();
  std::string sample = std::to_string(size);
  std::array<char, 256> piece{};
  for (std::streamoff i = 0; i < kPieces; ++i) {
    file.seekg(size * i / kPieces).read(piece.data(), piece.size());
    sample.append(piece.data(), file.gcount());
  }
  return sample;
}

Result<std::size_t> read_max_tokens(const fs::path& path, std::size_t fallback) {
  if (!is_file(path)) return fallback;
  RESPOOL_TRY(json, read_json_file(path));
  Fields fields(json, [&](const std::string&) { return path.string(); });
  const std::size_t count = fields.integer("max_seq_length", static_cast<std::int64_t>(fallback), 3, 8192);
  RESPOOL_CHECK(fields.status());
  return count;
}

Result<Pooling> read_pooling(const fs::path& path) {
  if (!is_file(path)) return Pooling::mean;
  RESPOOL_TRY(json, read_json_file(path));
  std::string modes;
  for (const auto& item : json.items()) {
    if (item.key().starts_with("pooling_mode_") && item.value() == true) modes += item.key();
  }
  if (json.contains("pooling_mode")) modes = text_member(json, "pooling_mode");
  if (modes == "mean" || modes == "pooling_mode_mean_tokens") return Pooling::mean;
  if (modes == "cls" || modes == "pooling_mode_cls_token") return Pooling::first_token;
  return fail(Code::invalid_argument, path.string() + ": only mean and CLS pooling are built in");
}

}  // namespace

Result<ModelFolder> ModelFolder::open(const fs::path& folder) {
  ModelFolder model{.weights = folder / "onnx/model.onnx", .tokenizer = folder / "tokenizer.json"};
  if (!is_file(model.weights)) model.weights = folder / "model.onnx";
  if (!is_file(model.weights) || !is_file(model.tokenizer)) {
    return fail(Code::invalid_argument,
                folder.string() + " must hold tokenizer.json, and onnx/model.onnx or model.onnx");
  }
  RESPOOL_TRY(max_tokens, read_max_tokens(folder / "sentence_bert_config.json", model.max_tokens));
  model.max_tokens = max_tokens;
  RESPOOL_TRY(pooling, read_pooling(folder / "1_Pooling/config.json"));
  model.pooling = pooling;

  RESPOOL_TRY(weights, sample_of(model.weights));
  RESPOOL_TRY(vocabulary, read_whole_file(model.tokenizer));
  const std::string contents = weights + vocabulary + (pooling == Pooling::mean ? "" : "cls");
  const fs::path title = (fs::absolute(folder) / "").lexically_normal().parent_path().filename();
  model.name = fmt::format("{}@{:016x}", title.string(),
                           XXH3_64bits_withSeed(contents.data(), contents.size(), max_tokens));
  return model;
}

Result<WordPiece> ModelFolder::read_tokenizer() const {
  RESPOOL_TRY(json, read_json_file(tokenizer));
  return WordPiece::from_json(json);
}

}  // namespace respool
