#pragma once

#include <chrono>
#include <optional>

#include "actors/admission.h"
#include "actors/fair_queue.h"
#include "actors/letter.h"

namespace respool {

/// Where admitted letters wait while the cores are behind. The scheduler serves actors first come, first
/// served, so a flood that reached it would stand in front of everybody; here users take turns instead.
///
/// Letters pass in rounds. The owner queues a marker behind each round, and two rounds may be out at once,
/// so the scheduler's queue stays short and never runs dry.
class Intake {
 public:
  explicit Intake(std::size_t cores);

  /// While it has, the owner leaves nothing waiting, so a new letter may pass at once.
  bool has_room() const;
  /// Counts a letter that passes, and returns whether it is the last of its round.
  bool count_one();
  /// A round's marker has come back. Slow rounds make the next ones smaller.
  void end_round(std::chrono::nanoseconds took);

  void hold(LetterPtr letter);
  /// The letter whose turn it is, if one waits and there is room; else null.
  LetterPtr take();

  /// Full where even a newcomer's turn would take longer than `longest_wait` at the recent rate, and crowded
  /// where all that waits would take half of that. A short queue, or one that has only just formed, is no
  /// pressure. Ask after each round.
  Pressures measure(std::chrono::steady_clock::time_point now, Duration longest_wait);

 private:
  bool is_empty() const { return of_users_.empty() && of_streams_.empty(); }

  std::size_t largest_round_;
  std::size_t round_size_;
  std::size_t in_round_ = 0;
  std::size_t rounds_out_ = 0;
  // A flood that names no user can have any number of streams, so all of those share every other turn.
  FairQueue<LetterPtr> of_users_;
  FairQueue<LetterPtr> of_streams_;
  bool is_users_turn_ = false;

  /// Since letters began to wait.
  struct Backlog {
    std::chrono::steady_clock::time_point counted_from;
    std::size_t taken = 0;
    std::optional<double> per_second;
  };
  Backlog backlog_;
};

}  // namespace respool
