#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "events/json.h"

// What the clients have asked and been told, and so what must be found in the end. Each check throws Broken.
namespace respool::simulation {

/// Counts the requests in the order that they were sent.
using Serial = std::size_t;

/// Text that only the request `serial` writes. Marks sort as their serials do.
std::string mark_of(Serial serial);

void check(bool holds, const std::string& problem);

/// A run adds its mark to its thread's log, then "<mark> asked", then "<mark> done".
class ThreadLedger {
 public:
  struct Run {
    bool is_large = false;
    std::optional<Serial> acknowledged_before;  // the first request to be sent after that
  };

  void sent_run(Serial run, bool is_large) { runs_[run].is_large = is_large; }
  void acknowledged_run(Serial run, Serial next);
  void sent_deletion(Serial deletion) { last_deletion_ = deletion; }
  void acknowledged_deletion(Serial deletion);
  /// The reply to the request `serial` showed this log.
  void saw(Serial serial, const Json& log) { seen_.emplace(serial, log); }

  /// The runs that no deletion can have removed.
  std::map<Serial, Run> lasting_runs() const { return {runs_.upper_bound(last_deletion_), runs_.end()}; }

  void check_log(const Json& log) const;

 private:
  void check_order(const std::map<std::string, std::size_t>& places) const;

  std::map<Serial, Run> runs_;
  std::multimap<Serial, Json> seen_;
  Serial last_deletion_ = 0;
  Serial last_sure_deletion_ = 0;
};

/// Each put gives one item its mark.
class ItemLedger {
 public:
  void acknowledged(Serial put, std::uint64_t version) { versions_[mark_of(put)] = version; }
  /// A read that is sent now must find this mark or a later one.
  std::string least_mark() const { return versions_.empty() ? "" : versions_.rbegin()->first; }

  /// Takes each version of the item, with its mark.
  void check_history(const std::map<std::uint64_t, std::string>& history) const;

 private:
  std::map<std::string, std::uint64_t> versions_;
};

}  // namespace respool::simulation
