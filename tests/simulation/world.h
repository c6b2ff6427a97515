#pragma once

#include <set>

#include "actors/engine.h"
#include "tests/simulation/faulty_disk.h"

namespace respool::simulation {

/// A real engine with the graph "marks", and the disk, model and clock around it. Only the thread that made
/// it may call it, and replies come on that thread too.
class World {
 public:
  explicit World(std::uint64_t seed);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  Engine& engine() { return *engine_; }
  const FaultyDisk& disk() const { return disk_; }
  /// The runs whose `once` has run.
  const std::set<std::string>& acted() const { return acted_; }

  /// The callback for a request, which counts as unanswered until `use` has had its reply.
  template <class T>
  Callback<T> reply_to(std::function<void(const Result<T>&)> use) {
    ++unanswered_;
    return [this, use = std::move(use)](Result<T> result) {
      agenda_.post([this, use, result = std::move(result)] {
        --unanswered_;
        use(result);
      });
    };
  }
  std::size_t unanswered() const { return unanswered_; }

  /// Does one of the things that the engine waits for, well or badly.
  void serve();
  /// Serves until every request is answered and every run has ended.
  void settle();
  /// Loses some appends and all calls, and starts another engine. That rebuilds what is derived.
  void crash();
  void jump_clock();
  void stop_faults() { faults_.stop(); }
  void make_disk_lie() { disk_lies_ = true; }

 private:
  struct Call {
    OutsideCall call;
    Callback<Answer> done;
    Perform as_usual;
  };

  Graph marks_graph();
  void start();
  void stop();
  void take(Call call);
  void answer_a_call();
  FaultyDisk::Fate next_fate();

  Dice dice_;
  Faults faults_;
  Agenda agenda_;
  FaultyDisk disk_{agenda_, faults_};
  std::vector<Call> calls_;
  std::set<std::string> acted_;
  std::size_t unanswered_ = 0;
  bool disk_lies_ = false;
  std::unique_ptr<Engine> engine_;
};

}  // namespace respool::simulation
