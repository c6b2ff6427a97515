#include "actors/store/embedding_worker.h"

#include <spdlog/spdlog.h>

#include "actors/store/search_index.h"
#include "memory/search/indexing.h"
#include "persistence/item_tables.h"

namespace respool {
namespace {

constexpr auto kQueuePollInterval = std::chrono::milliseconds(200);
constexpr auto kLongestWaitForVectors = std::chrono::seconds(30);
constexpr auto kLongestEmbeddingPause = std::chrono::seconds(60);
constexpr std::size_t kBatchTexts = 128;
constexpr std::size_t kUrgentBatchTexts = 8;  // about as quick as a query, so it may go ahead with those
constexpr std::size_t kBackgroundBatches = 4;
constexpr std::size_t kReadyBatches = 256;
constexpr std::size_t kAwaitedBatches = 32;
constexpr std::size_t kReadyVectors = 16384;  // a writer that fails leaves its own behind

}  // namespace

EmbeddingWorker::EmbeddingWorker(DerivedStore& derived, std::unique_ptr<Embedder> embedder)
    : derived_(derived),
      embedder_(std::move(embedder)),
      thread_([this](const std::stop_token& stop) { work_until(stop); }) {}

void EmbeddingWorker::when_embedded(Backlog backlog, Callback<bool> done) {
  const std::scoped_lock lock(mutex_);
  arrivals_.push_back({std::move(backlog), Clock::now() + kLongestWaitForVectors, std::move(done)});
  wanted_.notify_one();
}

void EmbeddingWorker::embed_ahead(std::vector<std::string> texts, Callback<> done) {
  std::vector<Uuid> hashes(texts.size());
  std::ranges::transform(texts, hashes.begin(), hash_uuid);
  const auto urgency =
      texts.size() <= kUrgentBatchTexts ? Embedder::Urgency::query : Embedder::Urgency::backlog;
  embedder_->embed(
      std::move(texts), urgency,
      [this, hashes = std::move(hashes), done = std::move(done)](Result<std::vector<Vector>> vectors) {
        done(vectors
                 ? keep_ready(hashes, std::move(*vectors))
                 : fail(vectors.error().code, "a text could not be embedded: " + vectors.error().message));
      });
}

Result<> EmbeddingWorker::keep_ready(const std::vector<Uuid>& hashes, std::vector<Vector> vectors) {
  RESPOOL_TRY(stored,
              guarded([&] { return embedding_queue::dimensions(derived_.read(), embedder_->name()); }));
  const std::scoped_lock lock(mutex_);
  if (dimensions_ == 0) dimensions_ = vectors.front().size();
  if (ready_.size() > kReadyVectors) ready_.clear();
  const std::size_t expected = stored.value_or(dimensions_);
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    if (vectors[i].size() != expected)
      return fail(dimension_mismatch(embedder_->name(), expected, vectors[i].size()));
    ready_.emplace(hashes[i], std::move(vectors[i]));
  }
  return {};
}

std::vector<Vector> EmbeddingWorker::take_ready(const std::vector<std::string>& texts) {
  const std::scoped_lock lock(mutex_);
  std::vector<Vector> vectors;
  for (const std::string& text : texts) {
    if (auto ready = ready_.extract(hash_uuid(text))) vectors.push_back(std::move(ready.mapped()));
  }
  if (vectors.size() < texts.size()) vectors.clear();
  return vectors;
}

void EmbeddingWorker::deliver(Batch batch) {
  const std::scoped_lock lock(mutex_);
  finished_.push_back(std::move(batch));
  wanted_.notify_one();
}

void EmbeddingWorker::work_until(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "embeddings");
  while (!stop.stop_requested()) {
    std::unique_lock lock(mutex_);
    wanted_.wait_for(lock, stop, kQueuePollInterval,
                     [&] { return !finished_.empty() || !arrivals_.empty(); });
    auto finished = std::exchange(finished_, {});
    std::ranges::move(std::exchange(arrivals_, {}), back_inserter(waiters_));
    lock.unlock();

    finish(std::move(finished));
    const Result<> outcome = guarded([&] {
      const Transaction txn = derived_.read();
      answer_waiters(txn);
      if (!stop.stop_requested()) start_batches(txn);
    });
    if (outcome) continue;
    spdlog::error("cannot read the items that wait for the embedder: {}", outcome.error().message);
    for (const Waiter& waiter : std::exchange(waiters_, {})) waiter.done(fail(outcome.error()));
  }
}

void EmbeddingWorker::finish(std::vector<Batch> batches) {
  if (batches.empty()) return;
  std::vector<Result<>> outcomes(batches.size());
  const Result<> committed = derived_.write([&](Transaction& txn) {
    std::ranges::transform(batches, outcomes.begin(), [&](const Batch& batch) { return store(txn, batch); });
  });
  for (std::size_t i = 0; i < batches.size(); ++i) {
    in_flight_.erase(batches[i].ns);
    if (const Result<>& outcome = committed ? outcomes[i] : committed; !outcome) {
      note_failure(batches[i], outcome.error());
    } else {
      setbacks_.erase(batches[i].ns);
    }
  }
}

Result<> EmbeddingWorker::store(Transaction& txn, const Batch& batch) {
  if (!batch.vectors) return fail(batch.vectors.error());
  const std::string& model = embedder_->name();
  for (const Vector& vector : *batch.vectors) {
    const std::size_t dimensions = embedding_queue::settle_dimensions(txn, model, vector.size());
    if (dimensions != vector.size()) return fail(dimension_mismatch(model, dimensions, vector.size()));
  }
  std::span<const Vector> rest = *batch.vectors;
  for (const auto& [version, count] : batch.revisions) {
    // One that expired meanwhile has left the queue.
    if (embedding_queue::remove(txn, batch.ns, version) && count > 0)
      store_vectors(txn, batch.ns, model, version, rest.first(count));
    rest = rest.subspan(count);
  }
  return {};
}

void EmbeddingWorker::note_failure(const Batch& batch, const Error& error) {
  Setback& setback = setbacks_[batch.ns];
  setback.pause = std::clamp(setback.pause * 2, std::chrono::seconds(1), kLongestEmbeddingPause);
  setback.retry_at = Clock::now() + setback.pause;
  setback.was_refused = error.code == Code::model_refused;
  spdlog::warn("cannot embed {} items, and will try again in {} s: {}", batch.revisions.size(),
               setback.pause.count(), name_of(error.code));
  std::erase_if(waiters_, [&](const Waiter& waiter) {
    if (!waiter.backlog.contains(batch.ns)) return false;
    waiter.done(fail(error.code, "some items could not be embedded: " + error.message));
    return true;
  });
}

void EmbeddingWorker::answer_waiters(const Transaction& txn) {
  std::erase_if(overdue_, [&](const std::string& ns) { return !embedding_queue::first(txn, ns); });
  for (Waiter& waiter : waiters_) {
    std::erase_if(waiter.backlog, [&](const auto& awaited) {
      return embedding_queue::first(txn, awaited.first).value_or(UINT64_MAX) > awaited.second;
    });
    if (Clock::now() < waiter.deadline) continue;
    for (const auto& [ns, version] : waiter.backlog) overdue_.insert(ns);
    spdlog::warn("the embedder is far behind, so searches of {} namespaces no longer wait for it",
                 overdue_.size());
  }
  std::erase_if(waiters_, [&](const Waiter& waiter) {
    const auto is_overdue = [&](const auto& awaited) { return overdue_.contains(awaited.first); };
    if (!std::ranges::all_of(waiter.backlog, is_overdue)) return false;
    waiter.done(waiter.backlog.empty());
    return true;
  });
}

void EmbeddingWorker::start_batches(const Transaction& txn) {
  for (const Waiter& waiter : waiters_) {
    for (const auto& [ns, version] : waiter.backlog) {
      if (in_flight_.size() < kAwaitedBatches) start_batch(txn, ns, true);
    }
  }
  const auto first = embedding_queue::namespace_after(txn, last_served_);
  // Those that were embedded ahead take none of the embedder's places, and so can share one commit.
  std::size_t ready = 0;
  for (auto ns = first; ns && in_flight_.size() < kBackgroundBatches + ready && ready < kReadyBatches;) {
    last_served_ = *ns;
    const auto setback = setbacks_.find(*ns);
    const bool may_start = setback == setbacks_.end() || setback->second.retry_at <= Clock::now();
    if (may_start && start_batch(txn, *ns, false)) ++ready;
    ns = embedding_queue::namespace_after(txn, *ns);
    if (ns == first) break;
  }
}

bool EmbeddingWorker::start_batch(const Transaction& txn, const std::string& ns, bool is_awaited) {
  if (in_flight_.contains(ns)) return false;
  const ItemRows rows(txn, ns, {});
  const bool was_refused = setbacks_.contains(ns) && setbacks_[ns].was_refused;
  Batch batch{ns};
  std::vector<std::string> texts;
  for (auto version = embedding_queue::first(txn, ns);
       version && std::max(texts.size(), batch.revisions.size()) < kBatchTexts;
       version = embedding_queue::first(txn, ns, *version)) {
    const std::size_t before = texts.size();
    // A service may refuse one text for ever. Replacing or deleting that item must then free its namespace.
    const auto row = was_refused ? rows.live_revision(*version) : rows.revision(*version);
    if (row)
      std::ranges::move(texts_to_embed(row->value, decode<ItemDetails>(row->details).indexing),
                        back_inserter(texts));
    batch.revisions.emplace_back(*version, texts.size() - before);
  }
  in_flight_.insert(ns);
  batch.vectors = take_ready(texts);
  if (batch.vectors->size() == texts.size()) {
    deliver(std::move(batch));
    return true;
  }
  const bool is_urgent = is_awaited && texts.size() <= kUrgentBatchTexts;
  embedder_->embed(std::move(texts), is_urgent ? Embedder::Urgency::query : Embedder::Urgency::backlog,
                   [this, batch = std::move(batch)](Result<std::vector<Vector>> vectors) mutable {
                     batch.vectors = std::move(vectors);
                     deliver(std::move(batch));
                   });
  return false;
}

}  // namespace respool
