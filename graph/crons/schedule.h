#pragma once

#include <bitset>
#include <optional>
#include <string>

#include "events/time.h"

namespace respool {

/// When a cron fires: minute, hour, day of month, month and day of week, as in crontab(5), in a time zone of
/// the system's IANA database. "@daily" and its kin, and "@every 90s", stand in place of the five fields.
///
/// When clocks change, a time that is skipped fires as they jump, and one that is repeated fires once. A
/// schedule for every hour goes by the time that passes instead.
class Schedule {
 public:
  /// An empty zone is UTC. Refuses a schedule that would never fire.
  static Result<Schedule> parse(std::string_view text, const std::string& zone);

  /// The first firing that is later than `time`.
  std::optional<Time> next_after(Time time) const;

 private:
  using Values = std::bitset<64>;

  Result<> read_fields(const std::string& text);
  template <class Day>
  bool has_day(const Day& day) const;

  std::string zone_;
  std::optional<std::chrono::seconds> period_;
  Values minutes_, hours_, days_, months_, weekdays_;
  bool has_last_day_ = false;
  bool takes_either_day_ = false;  // when both kinds of day are restricted
};

}  // namespace respool
