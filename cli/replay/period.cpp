#include "cli/replay/period.h"

#include <charconv>
#include <ctime>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include "events/time.h"

namespace respool::cli {
namespace {

Time time_of_local(std::tm local) {
  local.tm_isdst = -1;
  return Time(std::chrono::seconds(std::mktime(&local)));
}

std::tm local_midnight(Time time, int days_later) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm local{};
  localtime_r(&seconds, &local);
  local.tm_hour = local.tm_min = local.tm_sec = 0;
  local.tm_mday += days_later;
  return local;
}

std::optional<std::tm> read_as(const std::string& text, const char* format) {
  std::tm read{};
  const char* end = strptime(text.c_str(), format, &read);
  return end && *end == '\0' ? std::optional(read) : std::nullopt;
}

std::optional<Time> named_day(std::string name, Time now) {
  if (name == "today" || name == "yesterday")
    return time_of_local(local_midnight(now, name == "today" ? 0 : -1));
  if (name.starts_with("last ")) name.erase(0, name.find(' ') + 1);
  const auto day = read_as(name, "%A");
  if (!day) return std::nullopt;
  const int days_ago = ((local_midnight(now, 0).tm_wday - day->tm_wday + 6) % 7) + 1;
  return time_of_local(local_midnight(now, -days_ago));
}

std::optional<Time> time_ago(const std::string& text, Time now) {
  std::uint16_t count = 0;
  const auto [unit, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || unit + 1 != text.data() + text.size()) return std::nullopt;
  if (*unit == 'm') return now - std::chrono::minutes(count);
  if (*unit == 'h') return now - std::chrono::hours(count);
  return *unit == 'd' ? std::optional(now - std::chrono::days(count)) : std::nullopt;
}

std::optional<Time> local_date(const std::string& text) {
  for (const char* format : {"%F", "%F %R", "%F %T", "%Ft%R", "%Ft%T"}) {
    const auto read = read_as(text, format);
    if (!read || read->tm_year < 70) continue;
    // mktime would move the 30th of February into March.
    const Time time = time_of_local(*read);
    if (local_midnight(time, 0).tm_mday == read->tm_mday) return time;
  }
  return std::nullopt;
}

Result<Time> read_moment(std::string_view option, const std::string& given) {
  if (const auto zoned = parse_time(given)) return zoned;
  const std::string text = boost::to_lower_copy(given);
  const Time now = system_time();
  for (const auto& time : {named_day(text, now), time_ago(text, now), local_date(text)}) {
    if (time) return *time;
  }
  return fail(Code::invalid_argument,
              fmt::format("{} cannot be \"{}\"; give a time such as tuesday, yesterday, 36h, 7d, 2027-01-05, "
                          "\"2027-01-05 14:30\" or 2027-01-05T14:30:00Z",
                          option, given));
}

}  // namespace

Result<Json> read_period(const RunFilter& filter) {
  Json period = Json::object();
  if (!filter.on.empty()) {
    RESPOOL_TRY(day, read_moment("--on", filter.on));
    period["since"] = iso_time(time_of_local(local_midnight(day, 0)));
    period["until"] = iso_time(time_of_local(local_midnight(day, 1)));
  }
  for (const auto& [key, given] : {std::pair("since", filter.since), std::pair("until", filter.until)}) {
    if (given.empty()) continue;
    RESPOOL_TRY(time, read_moment(fmt::format("--{}", key), given));
    period[key] = iso_time(time);
  }
  return period;
}

}  // namespace respool::cli
