#include "tests/simulation/audit.h"

#include <algorithm>

#include <fmt/format.h>

#include "actors/upkeep/upkeep.h"
#include "memory/item_json.h"

namespace respool::simulation {
namespace {

/// None if there is no such thing. A fault from before they stopped may still be on its way to an actor or
/// to the projections, so it asks more than once.
template <class T, class Send>
std::optional<T> fetch(World& world, Send send) {
  Result<T> reply;
  for (int attempt = 0; attempt < 3; ++attempt) {
    send(world.reply_to<T>([&](const Result<T>& result) { reply = result; }));
    world.settle();
    if (reply) return *reply;
    if (reply.error().code == Code::not_found) return std::nullopt;
  }
  throw Broken("a read fails though nothing is wrong: " + reply.error().message);
}

template <class Query>
Json from_thread(World& world, std::size_t thread, const Query& query) {
  const auto send = [&](auto done) { world.engine().send(Clients::thread_at(thread), query, done); };
  return from_text(fetch<JsonText>(world, send).value_or("null"));
}

template <class Query>
std::vector<Item> from_store(World& world, const Query& query) {
  return fetch<std::vector<Item>>(world, [&](auto done) { world.engine().store().perform({}, query, done); })
      .value();
}

void audit_run(World& world, std::size_t thread, const std::string& mark, const Json& log) {
  const Json status = member(from_thread(world, thread, GetRun{{mark}}), "status");
  check(!status.is_null(), "the run " + mark + " is lost");
  check(status != "pending" && status != "running", "the run " + mark + " never ends");
  const std::size_t writes = from_store(world, ItemHistory{{{"runs"}, mark}}).size();
  check(writes <= 1, "the run " + mark + " wrote its item twice");
  if (status != "success") return;
  const Json entries = Json::array({mark, mark + " asked", mark + " done"});
  check(std::search(log.begin(), log.end(), entries.begin(), entries.end()) != log.end(),
        fmt::format("{} lacks what the run {} added", to_text(log), mark));
  check(writes == 1 && world.acted().contains(mark), "the run " + mark + " succeeded without its effects");
}

void audit_thread(World& world, std::size_t thread, const ThreadLedger& ledger) {
  const Json log = member(member(from_thread(world, thread, GetThread()), "values"), "log");
  ledger.check_log(log);
  for (const auto& [serial, run] : ledger.lasting_runs()) audit_run(world, thread, mark_of(serial), log);
}

void audit_item(World& world, std::size_t item, const ItemLedger& ledger) {
  std::map<std::uint64_t, std::string> history;
  for (const Item& revision : from_store(world, ItemHistory{Clients::item_at(item)}))
    history[revision.version] = from_text(revision.value).value("mark", "");
  ledger.check_history(history);
}

/// Every chain of records, and every derived row against one made anew from the log.
void audit_storage(World& world) {
  const auto found =
      fetch<Verification>(world, [&](auto done) { world.engine().upkeep().verify(false, done); });
  if (!found.value().is_sound()) throw Broken(found->problems.at(0).what);
}

/// What each projection answers. A search of threads also gives each one as its actor has it.
std::vector<std::string> projected(World& world) {
  Engine& engine = world.engine();
  std::vector<std::string> answers{reply_json(from_store(world, SearchItems{.limit = 100})),
                                   reply_json(from_store(world, ItemHistory{Clients::item_at(0)}))};
  for (const ThreadQuery& query :
       {ThreadQuery{.order = ThreadOrder::updated_at}, ThreadQuery{.status = ThreadStatus::idle},
        ThreadQuery{.metadata = {{"is_even", true}}}}) {
    answers.push_back(
        fetch<JsonText>(world, [&](auto done) { engine.threads().search(query, {}, done); }).value());
  }
  const RunSearch runs{{.limit = 100}};
  answers.push_back(
      fetch<JsonText>(world, [&](auto done) { engine.replays().search_runs(runs, done); }).value());
  return answers;
}

}  // namespace

void audit(World& world, const Clients& clients) {
  for (std::size_t i = 0; i < Clients::kThreads; ++i) audit_thread(world, i, clients.thread(i));
  for (std::size_t i = 0; i < Clients::kItems; ++i) audit_item(world, i, clients.item(i));
  audit_storage(world);
  const std::vector<std::string> live = projected(world);
  world.crash();
  const std::vector<std::string> rebuilt = projected(world);
  for (std::size_t i = 0; i < live.size(); ++i) {
    if (live[i] != rebuilt[i])
      throw Broken(fmt::format("a projection says {:.2000}, and {:.2000} once rebuilt", live[i], rebuilt[i]));
  }
}

}  // namespace respool::simulation
