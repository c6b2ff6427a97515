#include "tests/simulation/ledger.h"

#include <algorithm>

#include <fmt/format.h>

#include "tests/simulation/agenda.h"

namespace respool::simulation {

std::string mark_of(Serial serial) { return fmt::format("mark-{:04}", serial); }

void check(bool holds, const std::string& problem) {
  if (!holds) throw Broken(problem);
}

void ThreadLedger::acknowledged_run(Serial run, Serial next) {
  auto& before = runs_.at(run).acknowledged_before;
  if (!before) before = next;
}

void ThreadLedger::acknowledged_deletion(Serial deletion) {
  last_sure_deletion_ = std::max(last_sure_deletion_, deletion);
}

void ThreadLedger::check_log(const Json& log) const {
  std::map<std::string, std::size_t> places;
  for (const Json& entry : log) {
    const auto text = entry.get<std::string>();
    check(places.emplace(text, places.size()).second, text + " took effect twice");
    check(text > mark_of(last_sure_deletion_), text + " outlived the deletion of its thread");
  }
  for (auto seen = seen_.upper_bound(last_deletion_); seen != seen_.end(); ++seen) {
    const Json& shown = seen->second;
    check(shown.size() <= log.size() && std::equal(shown.begin(), shown.end(), log.begin()),
          fmt::format("a reply showed {}, which is not how {} begins", to_text(shown), to_text(log)));
  }
  check_order(places);
}

void ThreadLedger::check_order(const std::map<std::string, std::size_t>& places) const {
  for (const auto& [serial, run] : runs_) {
    const auto place = places.find(mark_of(serial));
    if (place == places.end() || !run.acknowledged_before) continue;
    for (auto later = places.lower_bound(mark_of(*run.acknowledged_before)); later != places.end(); ++later)
      check(later->second > place->second, later->first + " overtook " + place->first);
  }
}

void ItemLedger::check_history(const std::map<std::uint64_t, std::string>& history) const {
  std::string last;
  for (const auto& [version, mark] : history) {
    check(mark > last, "the put of " + mark + " took effect twice, or out of order");
    last = mark;
  }
  for (const auto& [mark, version] : versions_)
    check(history.contains(version) && history.at(version) == mark, "the put of " + mark + " is lost");
}

}  // namespace respool::simulation
