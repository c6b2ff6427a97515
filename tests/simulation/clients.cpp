#include "tests/simulation/clients.h"

#include "actors/upkeep/upkeep.h"

namespace respool::simulation {
namespace {

constexpr std::size_t kBallastBytes = 70'000;  // enough to fill a record, and to call for a snapshot

}  // namespace

void Clients::send_any() {
  ++last_;
  const std::size_t thread = dice_.below(kThreads);
  const std::size_t item = dice_.below(kItems);
  const std::size_t roll = dice_.below(100);
  if (roll < 35) {
    const bool is_large = dice_.chance(5);
    threads_.at(thread).sent_run(last_, is_large);
    return start_run(thread, last_, is_large);
  }
  if (roll < 50) return read_thread(thread);
  if (roll < 55) return cancel_run(thread);
  if (roll < 60) return label_thread(thread);
  if (roll < 63) return delete_thread(thread);
  if (roll < 80) return put_item(item);
  if (roll < 92) return read_item(item);
  if (roll < 98) return (void)repeat_runs();
  world_.engine().upkeep().compact(on_success<Compaction>([](const Compaction& /*sizes*/) {}));
}

bool Clients::repeat_runs() {
  bool has_any = false;
  for (std::size_t thread = 0; thread < kThreads; ++thread) {
    for (const auto& [serial, run] : threads_.at(thread).lasting_runs()) {
      if (run.acknowledged_before) continue;
      start_run(thread, serial, run.is_large);
      has_any = true;
    }
  }
  return has_any;
}

void Clients::start_run(std::size_t thread, Serial run, bool is_large) {
  const std::string mark = mark_of(run);
  StartRun command{.graph = "marks",
                   .input = {{"mark", mark}, {"log", Json::array({mark})}},
                   .durability = run % 3 == 0 ? Durability::sync : Durability::async,
                   .waits = dice_.chance(50),
                   .id = {keeps_ids_ || run == last_ ? mark : ""}};
  if (is_large) command.input["ballast"] = mark + std::string(kBallastBytes, 'x');
  const auto note = [this, thread, run, mark](const RunResult& result) {
    check_durable(result.status == RunStatus::success ? mark + " done" : mark);
    threads_.at(thread).acknowledged_run(run, last_ + 1);
    threads_.at(thread).saw(run, member(to_json(result.values), "log"));
  };
  world_.engine().send(thread_at(thread), std::move(command), on_success<RunResult>(note));
}

void Clients::cancel_run(std::size_t thread) {
  const auto runs = threads_.at(thread).lasting_runs();
  if (runs.empty()) return;
  world_.engine().send(thread_at(thread), CancelRun{{mark_of(runs.rbegin()->first)}},
                       on_success<void>([] {}));
}

void Clients::read_thread(std::size_t thread) {
  const auto note = [this, thread, serial = last_](const JsonText& text) {
    const Json log = member(member(from_text(text), "values"), "log");
    if (!log.empty()) check_durable(log.back().get<std::string>());
    threads_.at(thread).saw(serial, log);
  };
  world_.engine().send(thread_at(thread), GetThread(), on_success<JsonText>(note));
}

void Clients::label_thread(std::size_t thread) {
  const std::string mark = mark_of(last_);
  world_.engine().send(thread_at(thread), PatchThread{{{"label", mark}, {"is_even", last_ % 2 == 0}}},
                       on_success<JsonText>([this, mark](const JsonText& /*text*/) { check_durable(mark); }));
}

void Clients::delete_thread(std::size_t thread) {
  ThreadLedger& ledger = threads_.at(thread);
  ledger.sent_deletion(last_);
  world_.engine().send(thread_at(thread), DeleteThread(),
                       on_success<void>([&ledger, serial = last_] { ledger.acknowledged_deletion(serial); }));
}

void Clients::put_item(std::size_t item) {
  const auto note = [this, item, serial = last_](const Written& written) {
    check_durable(mark_of(serial));
    items_.at(item).acknowledged(serial, written.version);
  };
  world_.engine().store().perform({}, PutItem{.at = item_at(item), .value = {{"mark", mark_of(last_)}}},
                                  on_success<Written>(note));
}

void Clients::read_item(std::size_t item) {
  const auto compare = [least = items_.at(item).least_mark()](const std::optional<Item>& found) {
    const std::string mark = found ? from_text(found->value).value("mark", "") : "";
    check(mark >= least, "a read missed the acknowledged put of " + least);
  };
  world_.engine().store().perform({}, GetItem{item_at(item)}, on_success<std::optional<Item>>(compare));
}

void Clients::check_durable(const std::string& text) const {
  check(world_.disk().holds(text), "a client was told of " + text + " before that was on disk");
}

}  // namespace respool::simulation
