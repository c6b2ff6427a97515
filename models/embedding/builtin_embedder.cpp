#include "models/embedding/builtin_embedder.h"

#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include <spdlog/spdlog.h>

#include "models/embedding/model_folder.h"
#include "models/embedding/pending_text.h"
#include "models/embedding/sentence_model.h"

namespace respool {
namespace {

// Padding included. A query waits for the batch that is running, and larger ones are hardly quicker a token.
constexpr std::size_t kMaxBatchTokens = 256;
// Texts are sorted by length this many at a time, so that little is padded and none waits for ever.
constexpr std::size_t kSortedTexts = 64;
// Far more than fills a model's tokens, unless the text is one endless word.
constexpr std::size_t kMaxTokenizedBytes = 256'000;

struct BuiltinLane {
  std::deque<PendingText> waiting;                                         // guarded by the mutex
  std::multimap<std::size_t, std::pair<PendingText, TokenIds>> by_length;  // the model's thread only

  bool has_work() const { return !waiting.empty() || !by_length.empty(); }
};

struct LoadedModel {
  WordPiece tokenizer;
  SentenceModel encoder;
};

std::filesystem::path user_cache_folder() {
  // NOLINTBEGIN(concurrency-mt-unsafe): nothing sets them
  const char* const cache = std::getenv("XDG_CACHE_HOME");
  const char* const home = std::getenv("HOME");
  // NOLINTEND(concurrency-mt-unsafe)
  // Never a relative path, or a library in the working folder would be loaded unasked.
  if (cache != nullptr && *cache == '/') return cache;
  return std::filesystem::path("/") / (home != nullptr ? home : "") / ".cache";
}

Result<ModelFolder> find_builtin_files(const EmbedderSettings& settings) {
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(settings.runtime, unreadable)) {
    return fail(Code::invalid_argument, "ONNX Runtime is not at " + settings.runtime.string());
  }
  return ModelFolder::open(settings.folder);
}

class BuiltinEmbedder final : public Embedder {
 public:
  BuiltinEmbedder(EmbedderSettings settings, ModelFolder folder)
      : settings_(std::move(settings)), folder_(std::move(folder)) {}

  const std::string& name() const override { return folder_.name; }
  bool english_only() const override { return settings_.english_only; }

  void embed(std::vector<std::string> texts, Urgency urgency, Callback<std::vector<Vector>> done) override {
    auto pending = PendingText::split(std::move(texts), std::move(done));
    const std::lock_guard lock(mutex_);
    BuiltinLane& lane = urgency == Urgency::query ? queries_ : backlog_;
    std::ranges::move(pending, std::back_inserter(lane.waiting));
    arrived_.notify_one();
  }

 private:
  Result<LoadedModel> load() const {
    RESPOOL_TRY(tokenizer, folder_.read_tokenizer());
    RESPOOL_TRY(encoder, SentenceModel::load(settings_.runtime, folder_.weights, settings_.threads));
    return LoadedModel{std::move(tokenizer), std::move(encoder)};
  }

  Error named(const Error& error) const {
    return {Code::model_failed, fmt::format("embedder \"{}\": {}", name(), error.message)};
  }

  void work(const std::stop_token& stop) {
    const Result<LoadedModel> model = load();
    if (!model) spdlog::error("{}", named(model.error()).message);
    while (BuiltinLane* const lane = wait_for_work(stop)) {
      if (!model) {
        fail_all(*lane, named(model.error()));
        continue;
      }
      if (lane->by_length.empty()) tokenize_next(*lane, model->tokenizer);
      run_shortest(*lane, model->encoder);
    }
    for (BuiltinLane* lane : {&queries_, &backlog_})
      fail_all(*lane, {Code::cancelled, "the embedder was closed"});
  }

  /// Null when it is time to stop.
  BuiltinLane* wait_for_work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, stop, [this] { return queries_.has_work() || backlog_.has_work(); });
    if (stop.stop_requested()) return nullptr;
    return queries_.has_work() ? &queries_ : &backlog_;
  }

  std::vector<PendingText> take_waiting(BuiltinLane& lane, std::size_t most) {
    const std::lock_guard lock(mutex_);
    std::vector<PendingText> taken;
    for (; !lane.waiting.empty() && taken.size() < most; lane.waiting.pop_front()) {
      taken.push_back(std::move(lane.waiting.front()));
    }
    return taken;
  }

  void tokenize_next(BuiltinLane& lane, const WordPiece& tokenizer) {
    for (PendingText& text : take_waiting(lane, kSortedTexts)) {
      text.cut(kMaxTokenizedBytes);
      TokenIds tokens = tokenizer.encode(text.text(), folder_.max_tokens);
      const std::size_t length = tokens.size();
      lane.by_length.emplace(length, std::pair(std::move(text), std::move(tokens)));
    }
  }

  void run_shortest(BuiltinLane& lane, const SentenceModel& encoder) const {
    std::vector<PendingText> texts;
    std::vector<TokenIds> batch;
    for (auto next = lane.by_length.begin(); next != lane.by_length.end();
         next = lane.by_length.erase(next)) {
      auto& [text, tokens] = next->second;
      if (!batch.empty() && (batch.size() + 1) * tokens.size() > kMaxBatchTokens) break;
      texts.push_back(std::move(text));
      batch.push_back(std::move(tokens));
    }
    auto vectors = encoder.run(batch, folder_.pooling);
    for (std::size_t i = 0; i < texts.size(); ++i) {
      vectors ? texts[i].succeed(std::move((*vectors)[i])) : texts[i].fail(named(vectors.error()));
    }
  }

  void fail_all(BuiltinLane& lane, const Error& error) {
    for (const auto& [length, entry] : std::exchange(lane.by_length, {})) entry.first.fail(error);
    for (const PendingText& text : take_waiting(lane, SIZE_MAX)) text.fail(error);
  }

  const EmbedderSettings settings_;
  const ModelFolder folder_;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  BuiltinLane queries_;
  BuiltinLane backlog_;
  std::jthread thread_{[this](const std::stop_token& stop) { work(stop); }};  // last, so that it stops first
};

}  // namespace

EmbedderSettings default_builtin_embedder() {
  const std::filesystem::path home = user_cache_folder() / "respool/embedder";
  return {.folder = home / "all-MiniLM-L6-v2", .runtime = home / "libonnxruntime.so", .english_only = true};
}

Result<> check_builtin_embedder(const EmbedderSettings& settings) {
  RESPOOL_CHECK(find_builtin_files(settings));
  return {};
}

Result<std::unique_ptr<Embedder>> open_builtin_embedder(const EmbedderSettings& settings) {
  RESPOOL_TRY(folder, find_builtin_files(settings));
  return std::make_unique<BuiltinEmbedder>(settings, std::move(folder));
}

}  // namespace respool
