#include "models/embedding/function_embedder.h"

#include <list>
#include <mutex>

#include <fmt/format.h>

#include "models/embedding/pending_text.h"

namespace respool {
namespace {

using PendingTexts = std::vector<PendingText>;

Result<> settle_texts(const PendingTexts& texts, Result<std::vector<Vector>> vectors) {
  if (!vectors) return fail(vectors.error());
  if (vectors->size() != texts.size())
    return fail(Code::model_failed,
                fmt::format("got {} embeddings for {} texts", vectors->size(), texts.size()));
  for (std::size_t i = 0; i < texts.size(); ++i) {
    RESPOOL_TRY(vector, to_unit_length(std::move((*vectors)[i])));
    texts[i].succeed(std::move(vector));
  }
  return {};
}

class FunctionEmbedder final : public Embedder {
 public:
  FunctionEmbedder(EmbedderSettings settings, EmbedFunction embed)
      : settings_(std::move(settings)), embed_(std::move(embed)) {}

  ~FunctionEmbedder() override {
    const std::scoped_lock lock(calls_->mutex);
    for (const PendingTexts& texts : calls_->open)
      texts.front().fail({Code::cancelled, "the embedder was closed"});
    calls_->is_closed = true;
  }

  const std::string& name() const override { return settings_.model; }
  bool english_only() const override { return false; }

  void embed(std::vector<std::string> texts, Urgency /*urgency*/,
             Callback<std::vector<Vector>> done) override {
    PendingTexts pending = PendingText::split(std::move(texts), std::move(done));
    if (pending.empty()) return;
    std::vector<std::string> cut;
    for (PendingText& text : pending) {
      text.cut(settings_.max_text_bytes);
      cut.push_back(text.text());
    }
    std::unique_lock lock(calls_->mutex);
    const auto call = calls_->open.insert(calls_->open.end(), std::move(pending));
    lock.unlock();
    embed_(std::move(cut), [calls = calls_, call](Result<std::vector<Vector>> vectors) {
      const std::scoped_lock held(calls->mutex);
      if (calls->is_closed) return;
      if (const auto settled = settle_texts(*call, std::move(vectors)); !settled)
        call->front().fail(settled.error());
      calls->open.erase(call);
    });
  }

 private:
  /// Answers may come after the embedder has gone.
  struct Calls {
    std::recursive_mutex mutex;  // a caller may embed more when it is answered
    std::list<PendingTexts> open;
    bool is_closed = false;
  };

  EmbedderSettings settings_;
  EmbedFunction embed_;
  std::shared_ptr<Calls> calls_ = std::make_shared<Calls>();
};

}  // namespace

std::unique_ptr<Embedder> open_function_embedder(const EmbedderSettings& settings, EmbedFunction embed) {
  return std::make_unique<FunctionEmbedder>(settings, std::move(embed));
}

}  // namespace respool
