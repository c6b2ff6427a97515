#pragma once

#include <functional>
#include <memory>
#include <random>

#include "events/ids.h"
#include "http/client.h"
#include "load/checks/ack_log.h"
#include "load/results/recorder.h"
#include "load/user.h"
#include "load/workload.h"

namespace respool::load {

/// What the players of one load share. They all run on one OS thread.
struct Stage {
  http::Client& client;
  const Scenario& scenario;
  const Workload& workload;
  Recorder& recorder;
  AckLog& acks;
  Stamp ids = Stamp::fresh();
  std::mt19937_64 random;  // not seeded anew, so that loads choose alike

  /// A number in [0, 1).
  double draw() { return std::uniform_real_distribution()(random); }
};

/// Plays the turns of one user on a connection of its own, one at a time, and records how each went.
class Player {
 public:
  /// Told whether the server answered at all.
  using Done = std::function<void(Player&, bool was_answered)>;

  Player(Stage& stage, User& user, const Done& done) : stage_(stage), user_(user), done_(done) {}

  const User& user() const { return user_; }
  /// Starts a turn now. Its latency counts from `intended`.
  void play(Clock::time_point intended);
  /// Closes the connection.
  void leave() { session_.reset(); }

 private:
  const Activity& choose_activity();
  std::string choose_subject();
  PlayedThread& thread_for_run();
  const PlayedThread* thread_with_history() const;
  void note(const SseEvent& event);
  void finish(const Result<http::Response>& response);
  std::string failure_of(const Result<http::Response>& response) const;
  std::string keep_receipt(const http::Response& response);

  Stage& stage_;
  User& user_;
  const Done& done_;
  std::unique_ptr<http::Session> session_;

  // The turn in flight
  const Activity* activity_ = nullptr;
  std::string text_;
  std::string subject_;
  PlayedThread* thread_ = nullptr;  // of a run
  Timing timing_;
  std::string stream_failure_;
};

}  // namespace respool::load
