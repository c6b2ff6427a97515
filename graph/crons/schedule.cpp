#include "graph/crons/schedule.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <tuple>
#include <vector>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cctz/civil_time.h>
#include <cctz/time_zone.h>
#include <fmt/format.h>

#include "events/limits.h"

namespace respool {
namespace {

constexpr int kDaysSearched = 8 * 366;  // the longest wait for a 29th of February
constexpr int kMinutesSearched = 180;   // longer than any change of the clocks

struct CronField {
  const char* name;
  int least;
  int most;
  std::string_view words;  // of three letters each, from `least` on
};

auto bad_schedule(const std::string& problem) {
  return fail(Code::invalid_argument, "\"schedule\" " + problem);
}

std::optional<int> cron_number(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

Result<int> cron_value(const CronField& field, std::string_view text) {
  const std::size_t word = text.size() == 3 ? field.words.find(text) : std::string_view::npos;
  if (word != std::string_view::npos && word % 3 == 0) return field.least + static_cast<int>(word / 3);
  const auto number = cron_number(text);
  if (number && *number >= field.least && *number <= field.most) return *number;
  return bad_schedule(fmt::format("has \"{}\" for the {}, which goes from {} to {}", text, field.name,
                                  field.least, field.most));
}

/// Such as "*", "5", "1-5", "*/15" or "10/20".
Result<> add_cron_range(const CronField& field, std::string_view text, std::bitset<64>& values) {
  const std::size_t slash = text.find('/');
  const bool has_step = slash != std::string_view::npos;
  const auto step = has_step ? cron_number(text.substr(slash + 1)) : 1;
  if (!step || *step < 1 || *step > field.most)
    return bad_schedule(
        fmt::format("has a step for the {} that is not from 1 to {}", field.name, field.most));
  const std::string_view range = text.substr(0, slash);
  const std::size_t dash = range.find('-');
  const bool is_any = range == "*" || range == "?";
  RESPOOL_TRY(first, is_any ? field.least : cron_value(field, range.substr(0, dash)));
  const bool is_weekday = field.most == 7;
  const int highest = is_weekday ? std::max(first, 6) : field.most;  // "1/2" must not step on to Sunday
  const int open_end = is_any || has_step ? highest : first;
  RESPOOL_TRY(last, dash == std::string_view::npos ? open_end : cron_value(field, range.substr(dash + 1)));
  if (last == 0 && first > 0 && is_weekday) last = 7;  // "fri-sun"
  if (last < first)
    return bad_schedule(fmt::format("has a range for the {} that runs backwards", field.name));
  for (int value = first; value <= last; value += *step) values.set(value);
  return {};
}

Result<std::bitset<64>> cron_values(const CronField& field, const std::string& text) {
  std::vector<std::string> ranges;
  boost::split(ranges, text, boost::is_any_of(","));
  std::bitset<64> values;
  for (const std::string& range : ranges) RESPOOL_CHECK(add_cron_range(field, range, values));
  return values;
}

Result<std::chrono::seconds> cron_period(std::string_view text) {
  static const std::map<char, int> units = {{'s', 1}, {'m', 60}, {'h', 3600}};
  const auto count = cron_number(text.substr(0, text.size() - 1));
  const auto unit = units.find(text.back());
  if (!count || *count < 1 || *count > 100'000 || unit == units.end())
    return bad_schedule(R"(must give "@every" a period such as 30s, 5m or 2h)");
  return std::chrono::seconds(*count * unit->second);
}

bool is_plain_zone_name(const std::string& name) {
  return name.size() <= 64 && name[0] != '/' && name != "localtime" && !boost::contains(name, "//") &&
         boost::all(name, boost::is_alnum(std::locale::classic()) || boost::is_any_of("/_+-"));
}

bool has_zone_file(const std::string& name) {
  const char* const given = std::getenv("TZDIR");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  const std::filesystem::path folder = given && *given != '\0' ? given : "/usr/share/zoneinfo";
  std::error_code ignored;
  return std::filesystem::is_regular_file(folder / name, ignored);
}

/// The library would open any path that it is given, and keeps each name for ever, even one that failed.
Result<> check_zone(const std::string& name) {
  if (name.empty() || name == "UTC") return {};
  cctz::time_zone zone;
  if (is_plain_zone_name(name) && has_zone_file(name) && cctz::load_time_zone(name, &zone)) return {};
  return fail(Code::invalid_argument,
              R"("timezone" must be a name from the IANA database, such as "Europe/Paris")");
}

}  // namespace

Result<Schedule> Schedule::parse(std::string_view text, const std::string& zone) {
  static const std::map<std::string, std::string> named = {
      {"@hourly", "0 * * * *"},  {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
      {"@weekly", "0 0 * * 0"},  {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
      {"@annually", "0 0 1 1 *"}};
  if (text.size() > kMaxScheduleBytes)
    return bad_schedule(fmt::format("is limited to {} bytes", kMaxScheduleBytes));
  RESPOOL_CHECK(check_zone(zone));
  Schedule schedule;
  schedule.zone_ = zone;
  const std::string plain = boost::to_lower_copy(boost::trim_copy(std::string(text)), std::locale::classic());
  if (const std::string_view every = "@every "; plain.starts_with(every)) {
    RESPOOL_TRY(period, cron_period(boost::trim_copy(plain.substr(every.size()))));
    schedule.period_ = period;
    return schedule;
  }
  const auto name = named.find(plain);
  RESPOOL_CHECK(schedule.read_fields(name == named.end() ? plain : name->second));
  if (!schedule.next_after(Time())) return bad_schedule("names a day that never comes");
  return schedule;
}

Result<> Schedule::read_fields(const std::string& text) {
  std::vector<std::string> fields;
  boost::split(fields, text, boost::is_space(), boost::token_compress_on);
  if (fields.size() != 5)
    return bad_schedule("must have five fields: minute, hour, day of month, month and day of week");
  has_last_day_ = fields[2] == "l";
  RESPOOL_TRY(minutes, cron_values({"minute", 0, 59}, fields[0]));
  RESPOOL_TRY(hours, cron_values({"hour", 0, 23}, fields[1]));
  RESPOOL_TRY(days, has_last_day_ ? Values() : cron_values({"day of month", 1, 31}, fields[2]));
  RESPOOL_TRY(months, cron_values({"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"}, fields[3]));
  RESPOOL_TRY(weekdays, cron_values({"day of week", 0, 7, "sunmontuewedthufrisat"}, fields[4]));
  if (weekdays[0]) weekdays.set(7);
  std::tie(minutes_, hours_, days_, months_, weekdays_) = std::tie(minutes, hours, days, months, weekdays);
  const auto is_restricted = [](const std::string& field) { return field != "*" && field != "?"; };
  takes_either_day_ = is_restricted(fields[2]) && is_restricted(fields[4]);
  return {};
}

template <class Day>
bool Schedule::has_day(const Day& day) const {
  const bool of_month = has_last_day_ ? (day + 1).day() == 1 : days_[day.day()];
  const bool of_week = weekdays_[static_cast<std::size_t>(cctz::get_weekday(day)) + 1];  // Monday is 0 there
  return months_[day.month()] && (takes_either_day_ ? of_month || of_week : of_month && of_week);
}

std::optional<Time> Schedule::next_after(Time time) const {
  using std::chrono::floor;
  if (period_) return Time((time.time_since_epoch() / *period_ + 1) * *period_);
  cctz::time_zone zone;  // UTC
  if (!zone_.empty()) cctz::load_time_zone(zone_, &zone);
  for (int ahead = 1; hours_.count() == 24 && ahead <= kMinutesSearched; ++ahead) {
    const Time candidate = floor<std::chrono::minutes>(time) + std::chrono::minutes(ahead);
    const cctz::civil_second local = cctz::convert(candidate, zone);
    if (minutes_[local.minute()] && has_day(cctz::civil_day(local))) return candidate;
  }
  const cctz::civil_minute now(cctz::convert(time, zone));
  for (cctz::civil_day day(now); day <= cctz::civil_day(now) + kDaysSearched; ++day) {
    if (!has_day(day)) continue;
    for (cctz::civil_minute local = std::max<cctz::civil_minute>(day, now); local < day + 1; ++local) {
      if (!hours_[local.hour()] || !minutes_[local.minute()]) continue;
      // This gives the jump for a time that is skipped, and the first of two that are alike.
      if (const Time candidate = cctz::convert(local, zone); candidate > time) return candidate;
    }
  }
  return std::nullopt;
}

}  // namespace respool
