#pragma once

#include <deque>
#include <memory>

#include "load/player.h"

namespace respool::load {

/// Decides when each turn starts, and which user plays it.
class Pacing {
 public:
  /// A closed loop, a fixed rate or a recorded pace, as the scenario says. Users join `population`.
  static Result<std::unique_ptr<Pacing>> of(Stage& stage, Population& population);
  virtual ~Pacing() = default;

  /// `on_end` is called once, when the last turn has been answered.
  void start(std::function<void()> on_end);
  /// No further turn starts.
  virtual void stop() = 0;

  /// In words, for the report.
  virtual std::string describe() const = 0;
  /// The most connections that it needs for sure.
  virtual std::size_t connections() const = 0;
  /// Turns that are due and not yet answered.
  virtual std::size_t unanswered() const { return in_flight_; }

 protected:
  Pacing(Stage& stage, Population& population);

  virtual void begin() = 0;
  virtual void after_turn(Player& player, bool was_answered) = 0;
  /// Whether a turn is still to start.
  virtual bool has_more() const = 0;

  Player& add_player();
  std::size_t players() const { return players_.size(); }
  void play(Player& player, Clock::time_point intended);
  void end_if_done();
  Clock::time_point time_at(double seconds) const { return start_ + from_seconds(seconds); }

  Stage& stage_;
  const Scenario& scenario_;

 private:
  Population& population_;
  Player::Done on_turn_;
  std::deque<Player> players_;
  std::function<void()> on_end_;
  Clock::time_point start_;
  std::size_t in_flight_ = 0;
};

}  // namespace respool::load
