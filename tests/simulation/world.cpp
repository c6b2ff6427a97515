#include "tests/simulation/world.h"

#include "graph/builder.h"
#include "tests/simulation/faulty_clock.h"
#include "tests/simulation/ledger.h"
#include "tests/support/temporary_folder.h"

namespace respool::simulation {
namespace {

using Fate = FaultyDisk::Fate;

Json log_entry(const std::string& text) { return {{"log", Json::array({text})}}; }

}  // namespace

World::World(std::uint64_t seed) : dice_(~seed), faults_(seed << 32U) { start(); }

World::~World() {
  agenda_.set_up(false);
  agenda_.take();
  stop();
  set_clock_error({});
}

Graph World::marks_graph() {
  const auto ask = [](const State& state, Runtime& runtime) {
    const auto mark = state.get("mark").get<std::string>();
    runtime.chat({.system = mark});
    return log_entry(mark + " asked");
  };
  const auto act = [this](const State& state, Runtime& runtime) {
    const auto mark = state.get("mark").get<std::string>();
    runtime.store(PutItem{.at = {{"runs"}, mark}, .value = {{"mark", mark}}});
    runtime.once([&] {
      agenda_.post(
          [this, mark] { check(acted_.insert(mark).second, "the action of " + mark + " ran twice"); });
      return Json(true);
    });
    return log_entry(mark + " done");
  };
  return must(GraphBuilder("marks")
                  .channel("mark")
                  .channel("ballast")
                  .channel("log", Reducer::append)
                  .node("ask", ask)
                  .node("act", act)
                  .edge(kStart, "ask")
                  .edge("ask", "act")
                  .compile());
}

void World::start() {
  EngineOptions options{.graphs = {marks_graph()}, .workers = 2};
  if (dice_.chance(50)) options.memory_budget_bytes = 0;  // every actor leaves as soon as it can
  options.pause_after_failure = Duration(200);
  options.wrap_journal = [this](std::unique_ptr<Journal> /*own*/) { return disk_.journal(); };
  options.intercept = [this](OutsideCall call, Callback<Answer> done, Perform as_usual) {
    struct Mishap {};
    if (faults_.strike(1)) throw Mishap();  // in the actor, and no std::exception
    agenda_.post_while_up(
        [this, taken = Call{std::move(call), std::move(done), std::move(as_usual)}] { take(taken); });
  };
  agenda_.set_up(true);
  engine_ = must(Engine::open(std::move(options)));
}

void World::stop() {
  disk_.forget_waiting();
  calls_.clear();
  engine_.reset();
}

void World::crash() {
  agenda_.set_up(false);
  agenda_.run();
  disk_.commit(dice_.below(disk_.waiting() + 1), Fate::stored_in_silence);
  stop();
  agenda_.run();
  check(unanswered_ == 0, "a request was not answered exactly once");
  start();
}

void World::jump_clock() { set_clock_error(std::chrono::hours(static_cast<int>(dice_.below(200)) - 100)); }

void World::take(Call call) {
  if (const auto* chat = std::get_if<ChatRequest>(&call.call.request)) {
    check(disk_.holds(chat->system),
          "the model was asked about " + chat->system + " before that was on disk");
    check(!disk_.holds("answer to " + chat->system), "the model was asked again about " + chat->system);
  }
  calls_.push_back(std::move(call));
}

void World::serve() {
  agenda_.run();
  if (disk_.waiting() > 0 && (calls_.empty() || dice_.chance(60))) {
    disk_.commit(1 + dice_.below(disk_.waiting()), next_fate());
  } else if (!calls_.empty()) {
    answer_a_call();
  } else if (unanswered_ > 0 || disk_.has_unfinished_work()) {
    agenda_.await();
  }
}

void World::settle() {
  for (agenda_.run(); unanswered_ + calls_.size() > 0 || disk_.has_unfinished_work(); agenda_.run()) serve();
}

Fate World::next_fate() {
  if (disk_lies_) return Fate::lost_with_no_error;
  if (faults_.strike(1)) return Fate::refused;
  if (faults_.strike(1)) return Fate::lost;
  return faults_.strike(2) ? Fate::stored_with_error : Fate::stored;
}

/// In any order, so that some hang until long after their run has been cancelled or cut off.
void World::answer_a_call() {
  std::swap(calls_[dice_.below(calls_.size())], calls_.back());
  Call taken = std::move(calls_.back());
  calls_.pop_back();
  const auto* chat = std::get_if<ChatRequest>(&taken.call.request);
  if (!chat) {
    // Counted, since the write of a cancelled run must not land in the midst of the audit.
    const auto counted = reply_to<void>([](const Result<>& /*answered*/) {});
    return taken.as_usual(std::move(taken.call), [done = taken.done, counted](Result<Answer> answer) {
      done(std::move(answer));
      counted({});
    });
  }
  if (faults_.strike(3)) return taken.done(fail(Code::model_failed, "simulated"));
  if (faults_.strike(3)) return taken.done(Answer{blob_of({{"type", 7}})});
  taken.done(Answer{blob_of({{"type", "ai"}, {"content", "answer to " + chat->system}})});
}

}  // namespace respool::simulation
