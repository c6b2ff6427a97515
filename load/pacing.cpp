#include "load/pacing.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include <fmt/core.h>

namespace respool::load {
namespace {

constexpr std::size_t kUsualUsers = 64;
constexpr std::size_t kUsualTurns = 200;
constexpr std::size_t kMostUsersUnasked = 10'000;

/// Each user plays its own turns in order, each no earlier than `due` says.
class UserByUser : public Pacing {
 public:
  UserByUser(Stage& stage, Population& population, bool plays_to_the_end)
      : Pacing(stage, population),
        conversations_(stage.workload.conversations),
        at_once_(scenario_.users.value_or(conversations_.empty() ? kUsualUsers : conversations_.size())),
        in_all_(plays_to_the_end ? conversations_.size() : at_once_),
        plays_to_the_end_(plays_to_the_end) {}

  void stop() override {
    present_ = 0;
    is_stopped_ = true;
    end_if_done();
  }

  std::size_t connections() const override { return std::min(at_once_, in_all_); }

 protected:
  /// When the user's next turn should start.
  virtual Clock::time_point due(const User& user) = 0;

  const std::vector<Conversation>& conversations_;

 private:
  void begin() override {
    present_ = connections();
    std::vector<Player*> first(present_);
    for (Player*& player : first) player = &add_player();
    for (Player* player : first) go_on(*player);
  }

  void after_turn(Player& player, bool was_answered) override {
    if (is_stopped_) return;
    was_answered ? go_on(player) : retire(player);
  }

  bool has_more() const override { return present_ > 0; }

  /// Schedules the player's next turn, or else the first of a user who has not played yet.
  void go_on(Player& player) {
    for (Player* next = &player; !schedule(*next); next = &add_player()) {
      if (players() == in_all_) return retire(*next);
      next->leave();
    }
  }

  bool schedule(Player& player) {
    if (player.user().turns >= turns_of(player.user())) return false;
    const Clock::time_point time = due(player.user());
    if (scenario_.duration && time >= time_at(*scenario_.duration)) return false;
    if (player.user().turns > 0 && time <= Clock::now()) {
      play(player, time);
    } else {
      stage_.client.at(time, [this, &player, time] {
        if (!is_stopped_) play(player, time);
      });
    }
    return true;
  }

  void retire(Player& player) {
    player.leave();
    --present_;
  }

  std::size_t turns_of(const User& user) const {
    if (!plays_to_the_end_) return scenario_.turns.value_or(scenario_.duration ? SIZE_MAX : kUsualTurns);
    return std::min(conversations_[user.number].size(), scenario_.turns.value_or(SIZE_MAX));
  }

  const std::size_t at_once_;
  const std::size_t in_all_;
  const bool plays_to_the_end_;  // each conversation once
  std::size_t present_ = 0;
  bool is_stopped_ = false;
};

/// A user thinks after each answer, for a half to one and a half of the think time, so none keep in step.
class ClosedLoop final : public UserByUser {
 public:
  ClosedLoop(Stage& stage, Population& population)
      : UserByUser(stage, population, !stage.workload.conversations.empty() && !stage.scenario.duration) {}

  std::string describe() const override {
    return fmt::format("a closed loop of {} users{}", connections(),
                       scenario_.think > 0 ? fmt::format(" who think for {:g} s", scenario_.think) : "");
  }

 private:
  Clock::time_point due(const User& user) override {
    if (user.turns > 0 || user.number >= connections())
      return Clock::now() + from_seconds(scenario_.think * (0.5 + stage_.draw()));
    const double place = static_cast<double>(user.number) / static_cast<double>(connections());
    return time_at(scenario_.ramp.value_or(scenario_.think) * place);
  }
};

/// A turn is due at its recorded time, and late if the answer before it is.
class RecordedPace final : public UserByUser {
 public:
  RecordedPace(Stage& stage, Population& population) : UserByUser(stage, population, true) {
    for (const Conversation& conversation : conversations_)
      origin_ = std::min(origin_, *conversation.front().at);
  }

  std::string describe() const override {
    return fmt::format("{} conversations at {:g} times their recorded pace", conversations_.size(),
                       *scenario_.speed);
  }

 private:
  Clock::time_point due(const User& user) override {
    constexpr double kLatestSeconds = 1e9;  // within the clock's range, whatever a file says
    const double seconds = (*conversations_[user.number][user.turns].at - origin_) / *scenario_.speed;
    return time_at(std::min(seconds, kLatestSeconds));
  }

  double origin_ = std::numeric_limits<double>::max();
};

/// Turns fall due on a timetable, whatever the server does. One that finds no user free waits for one,
/// and the wait counts in its latency, so a stall is not hidden by the requests that it held back.
class FixedRate final : public Pacing {
 public:
  FixedRate(Stage& stage, Population& population)
      : Pacing(stage, population),
        rate_(*scenario_.rate),
        ramp_(scenario_.ramp.value_or(0)),
        planned_(static_cast<std::size_t>(std::ceil(rate_ * (scenario_.arrival_seconds() - ramp_ / 2)))) {}

  void stop() override {
    planned_ = arrived_ = sent_;
    end_if_done();
  }

  std::string describe() const override { return fmt::format("a fixed rate of {:g} turns a second", rate_); }
  std::size_t connections() const override { return scenario_.users.value_or(1); }
  std::size_t unanswered() const override { return Pacing::unanswered() + arrived_ - sent_; }

 private:
  void begin() override {
    while (players() < connections()) free_.push_back(&add_player());
    stage_.client.at(due(0), [this] { arrive(); });
  }

  /// The rate rises evenly during the ramp, so the count of turns rises as a square.
  Clock::time_point due(std::size_t turn) const {
    const double steady = static_cast<double>(turn) / rate_;
    return time_at(steady < ramp_ / 2 ? std::sqrt(2 * steady * ramp_) : steady + ramp_ / 2);
  }

  void arrive() {
    if (arrived_ == planned_) return;
    ++arrived_;
    if (free_.empty() && players() < scenario_.users.value_or(kMostUsersUnasked))
      free_.push_back(&add_player());
    if (free_.empty()) stage_.recorder.note_held_back();
    send_next();
    stage_.client.at(due(arrived_), [this] { arrive(); });
  }

  void after_turn(Player& player, bool /*was_answered*/) override {
    free_.push_back(&player);
    send_next();
  }

  void send_next() {
    if (sent_ == arrived_ || free_.empty()) return;
    Player& player = *free_.front();
    free_.pop_front();
    play(player, due(sent_++));
  }

  bool has_more() const override { return sent_ < planned_; }

  const double rate_;
  const double ramp_;
  std::size_t planned_;
  std::size_t arrived_ = 0;
  std::size_t sent_ = 0;
  std::deque<Player*> free_;
};

bool has_times(const std::vector<Conversation>& conversations) {
  return !conversations.empty() && std::ranges::all_of(conversations, [](const Conversation& conversation) {
    return std::ranges::all_of(conversation, [](const Utterance& said) { return said.at.has_value(); });
  });
}

}  // namespace

Result<std::unique_ptr<Pacing>> Pacing::of(Stage& stage, Population& population) {
  if (stage.scenario.rate) return std::make_unique<FixedRate>(stage, population);
  if (!stage.scenario.speed) return std::make_unique<ClosedLoop>(stage, population);
  if (!has_times(stage.workload.conversations)) {
    return fail(Code::invalid_argument,
                R"(a speed needs --recorded, or --conversations in which each user's message has an "at")");
  }
  if (stage.scenario.users)
    return fail(Code::invalid_argument, "at a recorded pace each conversation is a user; leave out users");
  return std::make_unique<RecordedPace>(stage, population);
}

Pacing::Pacing(Stage& stage, Population& population)
    : stage_(stage),
      scenario_(stage.scenario),
      population_(population),
      on_turn_([this](Player& player, bool was_answered) {
        --in_flight_;
        after_turn(player, was_answered);
        end_if_done();
      }) {}

void Pacing::start(std::function<void()> on_end) {
  on_end_ = std::move(on_end);
  start_ = Clock::now();
  begin();
  end_if_done();
}

Player& Pacing::add_player() {
  const std::size_t number = players_.size();
  population_.users.push_back({number, population_.prefix + std::to_string(number)});
  return players_.emplace_back(stage_, population_.users.back(), on_turn_);
}

void Pacing::play(Player& player, Clock::time_point intended) {
  ++in_flight_;
  player.play(intended);
}

void Pacing::end_if_done() {
  if (in_flight_ == 0 && !has_more() && on_end_) std::exchange(on_end_, nullptr)();
}

}  // namespace respool::load
