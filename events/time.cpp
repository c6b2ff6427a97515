#include "events/time.h"

#include <algorithm>

#include <fmt/compile.h>
#include <toml++/toml.h>

namespace respool {

std::string iso_time(Time time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  return fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}+00:00"),
                     static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()), clock.hours().count(), clock.minutes().count(),
                     clock.seconds().count(), clock.subseconds().count());
}

Result<Time> parse_time(std::string_view text) try {
  using namespace std::chrono;
  // TOML's times are RFC 3339's, so its parser serves.
  const toml::table parsed = toml::parse(fmt::format("t = {}", text));
  const auto read = parsed["t"].value<toml::date_time>();
  if (!read || !read->offset || parsed.size() != 1) throw std::invalid_argument("no time with a zone");
  const auto& [date, clock, offset] = *read;
  const Time time = sys_days(year(date.year) / date.month / date.day) + hours(clock.hour) +
                    minutes(clock.minute - offset->minutes) + seconds(clock.second) +
                    microseconds(clock.nanosecond / 1000);
  // Its zone must not carry it into a year that cannot be written with four digits.
  return std::clamp<Time>(time, sys_days(year(0) / 1 / 1), sys_days(year(10'000) / 1 / 1) - Duration(1));
} catch (const std::exception&) {
  return fail(Code::invalid_argument, "must be a time with its zone, such as 2027-01-02T12:00:00Z");
}

}  // namespace respool
