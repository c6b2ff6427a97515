#pragma once

#include <atomic>
#include <stop_token>

#include "actors/pool.h"
#include "actors/upkeep/subject.h"
#include "persistence/verification.h"

namespace respool {

struct Services;

struct Compaction {
  std::uint64_t bytes_before = 0;
  std::uint64_t bytes_after = 0;
};

/// Work on the data folder as a whole, done while serving. It has one thread, so its tasks take turns. Any
/// thread may call it, and `done` runs on any thread.
class Upkeep {
 public:
  explicit Upkeep(Services& services) : services_(services) {}

  /// Removes from the folder every byte of what has been deleted, pruned, expired or erased.
  void compact(Callback<Compaction> done);
  /// See DerivedStore::verify.
  void verify(bool repairs, Callback<Verification> done);
  /// See Journal::backup_piece. It does not wait for a turn.
  void backup_piece(std::string cursor, Callback<std::string> done);

  /// Answers with the receipt once the bytes are gone. Once begun, it is finished even after a crash or a
  /// failure. A dry run changes nothing.
  void erase(Subject subject, bool is_dry_run, Callback<Json> done);
  void export_user(Subject subject, Callback<std::string> done);

  /// Finishes erasures that were cut off, and compacts when that is due. Call it often, from one thread.
  void tick();
  /// Cuts short the work that has begun, and waits for it. Call it while the actors still run.
  void stop();

 private:
  using Clock = std::chrono::steady_clock;

  template <class T>
  void post(std::function<Result<T>()> work, Callback<T> done);
  void compact_after_erasure(Callback<> done);
  /// Returns its position.
  Result<Position> compact_through_last_erasure();
  Result<> compact_if_due();
  void do_what_is_due();

  Services& services_;
  std::stop_source stopping_;
  std::atomic<std::size_t> waiting_ = 0;
  std::atomic<Clock::time_point> next_look_ = Clock::time_point();
  Pool thread_{1};
};

}  // namespace respool
