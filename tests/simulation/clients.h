#pragma once

#include <array>

#include "tests/simulation/ledger.h"
#include "tests/simulation/world.h"

namespace respool::simulation {

/// Sends seeded requests to a few threads and items, checks each reply at once, and notes it for the audit.
class Clients {
 public:
  static constexpr std::size_t kThreads = 3;
  static constexpr std::size_t kItems = 2;

  Clients(World& world, Dice& dice) : world_(world), dice_(dice) {}

  static ThreadAddress thread_at(std::size_t thread) { return {{"thread-" + std::to_string(thread)}}; }
  static ItemKey item_at(std::size_t item) { return {{"notes", std::to_string(item)}, "note"}; }

  void send_any();
  /// Sends again, under the same id, each run that has not been acknowledged. False if there is none.
  bool repeat_runs();
  /// Shows that the checks can fail.
  void repeat_under_new_ids() { keeps_ids_ = false; }

  const ThreadLedger& thread(std::size_t thread) const { return threads_.at(thread); }
  const ItemLedger& item(std::size_t item) const { return items_.at(item); }

 private:
  void start_run(std::size_t thread, Serial run, bool is_large);
  void cancel_run(std::size_t thread);
  void read_thread(std::size_t thread);
  void label_thread(std::size_t thread);
  void delete_thread(std::size_t thread);
  void put_item(std::size_t item);
  void read_item(std::size_t item);
  void check_durable(const std::string& text) const;

  /// `use` hears only of success, since a request that failed may or may not have taken effect.
  template <class T, class Use>
  Callback<T> on_success(Use use) {
    return world_.reply_to<T>([use](const Result<T>& reply) { (void)reply.map(use); });
  }

  World& world_;
  Dice& dice_;
  Serial last_ = 0;
  bool keeps_ids_ = true;
  std::array<ThreadLedger, kThreads> threads_;
  std::array<ItemLedger, kItems> items_;
};

}  // namespace respool::simulation
