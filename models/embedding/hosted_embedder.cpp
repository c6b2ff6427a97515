#include "models/embedding/hosted_embedder.h"

#include <list>
#include <mutex>

#include "models/embedding/pending_text.h"

namespace respool {
namespace {

using PendingTexts = std::vector<PendingText>;

/// The worker has checked the number of vectors, and their length.
Result<> settle_texts(const PendingTexts& texts, const Result<Json>& vectors) {
  if (!vectors) return fail(Code::model_failed, "the project's embedding model: " + vectors.error().message);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    RESPOOL_TRY(vector, to_unit_length(vectors->at(i).get<Vector>()));
    texts[i].succeed(std::move(vector));
  }
  return {};
}

class HostedEmbedder final : public Embedder {
 public:
  HostedEmbedder(EmbedderSettings settings, Workers& workers)
      : settings_(std::move(settings)), workers_(workers) {}

  ~HostedEmbedder() override {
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
    workers_.call("embed", {{"texts", cut}}, [calls = calls_, call](const Result<Json>& vectors) {
      const std::scoped_lock held(calls->mutex);
      if (calls->is_closed) return;
      if (const auto settled = settle_texts(*call, vectors); !settled) call->front().fail(settled.error());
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
  Workers& workers_;
  std::shared_ptr<Calls> calls_ = std::make_shared<Calls>();
};

}  // namespace

std::unique_ptr<Embedder> open_hosted_embedder(const EmbedderSettings& settings, Workers& workers) {
  return std::make_unique<HostedEmbedder>(settings, workers);
}

}  // namespace respool
