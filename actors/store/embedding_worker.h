#pragma once

#include <condition_variable>
#include <map>
#include <set>
#include <thread>

#include "events/ids.h"
#include "models/embedder.h"
#include "persistence/derived_store.h"

namespace respool {

/// For some namespaces, by id, the last version that waits for the embedder.
using Backlog = std::map<std::string, std::uint64_t>;

/// Works through the embedding queue on a thread of its own, so no write waits for the embedder. Namespaces
/// take turns, each with one batch at a time, and one whose batch fails holds up no other.
class EmbeddingWorker {
 public:
  EmbeddingWorker(DerivedStore& derived, std::unique_ptr<Embedder> embedder);

  Embedder& embedder() const { return *embedder_; }

  /// Moves `backlog` to the front. `done` gets true once it is embedded, the error if some of it cannot be,
  /// or false if it is taking so long that a search should not wait. It must not block.
  void when_embedded(Backlog backlog, Callback<bool> done);

  /// Embeds texts that are about to be written, so that a writer can hold back what could never be searched.
  /// Their vectors are kept for when the queue comes to them.
  void embed_ahead(std::vector<std::string> texts, Callback<> done);

 private:
  using Clock = std::chrono::steady_clock;

  struct Batch {
    std::string ns;
    std::vector<std::pair<std::uint64_t, std::size_t>> revisions;  // each version, and how many texts it has
    Result<std::vector<Vector>> vectors;
  };
  struct Waiter {
    Backlog backlog;
    Clock::time_point deadline;
    Callback<bool> done;
  };
  struct Setback {
    Clock::time_point retry_at;
    std::chrono::seconds pause{0};
    bool was_refused = false;
  };

  void work_until(const std::stop_token& stop);
  void finish(std::vector<Batch> batches);
  Result<> store(Transaction& txn, const Batch& batch);
  void note_failure(const Batch& batch, const Error& error);
  void answer_waiters(const Transaction& txn);
  void start_batches(const Transaction& txn);
  /// Whether its vectors were ready.
  bool start_batch(const Transaction& txn, const std::string& ns, bool is_awaited);
  void deliver(Batch batch);
  Result<> keep_ready(const std::vector<Uuid>& hashes, std::vector<Vector> vectors);
  /// Empty unless all of them were embedded ahead.
  std::vector<Vector> take_ready(const std::vector<std::string>& texts);

  DerivedStore& derived_;

  std::mutex mutex_;
  std::condition_variable_any wanted_;
  std::vector<Batch> finished_;
  std::vector<Waiter> arrivals_;
  std::multimap<Uuid, Vector> ready_;  // by the hash of the text
  std::size_t dimensions_ = 0;         // of the first vectors that were embedded ahead

  // These belong to the thread. Each names namespaces.
  std::vector<Waiter> waiters_;
  std::set<std::string> in_flight_;
  std::set<std::string> overdue_;  // a search has given up on them, so later ones do not wait either
  std::map<std::string, Setback> setbacks_;
  std::string last_served_;

  std::unique_ptr<Embedder> embedder_;  // its last callbacks use the members above
  std::jthread thread_;
};

}  // namespace respool
