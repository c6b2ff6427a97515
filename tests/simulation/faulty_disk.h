#pragma once

#include <deque>

#include "persistence/data_folder.h"
#include "persistence/journal.h"
#include "tests/simulation/agenda.h"
#include "tests/simulation/dice.h"

namespace respool::simulation {

/// A real LMDB journal that outlives each engine. An append reaches it only when the simulation says so.
class FaultyDisk {
 public:
  enum class Fate : std::uint8_t {
    stored,
    refused,             // the disk is full
    lost,                // with an error that leaves the outcome unknown
    stored_with_error,   // likewise
    stored_in_silence,   // the power fails before anyone is told
    lost_with_no_error,  // no real journal may do this; it shows that the checks can fail
  };

  FaultyDisk(Agenda& agenda, Faults& faults);

  /// For one engine. Now and then its reads fail and its appends throw.
  std::unique_ptr<Journal> journal();

  std::size_t waiting() const { return waiting_.size(); }
  /// Ends the oldest `count` appends.
  void commit(std::size_t count, Fate fate);
  void forget_waiting() { waiting_.clear(); }

  /// Whether any record that was ever stored has this text.
  bool holds(std::string_view text) const { return stored_.find(text) != std::string::npos; }
  bool has_unfinished_work() const;

 private:
  class Front;

  struct Append {
    Record record;
    std::optional<Time> due;
    Callback<> done;
  };

  Result<> store(const Append& append);
  Result<> meet(const Append& append, Fate fate);

  Agenda& agenda_;
  Faults& faults_;
  std::unique_ptr<DataFolder> folder_ = DataFolder::ephemeral();
  std::shared_ptr<Journal> real_;
  std::deque<Append> waiting_;
  std::string stored_;
};

}  // namespace respool::simulation
