#pragma once

#include <optional>
#include <string>

#include "events/fields.h"
#include "events/time.h"

// Times and days as the users of fact memory write them. A day is text such as "2021-03-10".
namespace respool {

/// In UTC.
std::string day_of(Time time);
/// The midnight that begins a day, in UTC. None if `text` is no day.
std::optional<Time> start_of_day(std::string_view text);

/// Unix seconds, a day, or an ISO 8601 time, which is in UTC unless it names its zone.
Result<Time> loose_time(const Json& given);

/// A time, and the day that it was where it was written.
struct LocalTime {
  Time time;
  std::string day;
};
std::optional<LocalTime> read_local_time(Fields& fields, std::string_view key);
/// Empty if there is none.
std::string read_day(Fields& fields, std::string_view key);

/// Such as "Wednesday".
std::string weekday_of(std::string_view day);
/// The day that a word such as "yesterday" or "明天" in `text` means when said on `day`; empty if it has
/// none.
std::string day_meant(std::string_view text, std::string_view day);

}  // namespace respool
