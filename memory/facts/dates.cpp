#include "memory/facts/dates.h"

#include <array>

namespace respool {
namespace {

constexpr std::size_t kDayLength = 10;
constexpr double kLastUnixSecond =
    253'402'214'400;  // in the year 9999, so that times sort as their text does

struct RelativeDay {
  std::string_view words;
  int days;
};

// Longer phrases come before those that they hold.
constexpr auto kRelativeDays = std::to_array<RelativeDay>({{"day before yesterday", -2},
                                                           {"day after tomorrow", 2},
                                                           {"yesterday", -1},
                                                           {"last night", -1},
                                                           {"tomorrow", 1},
                                                           {"today", 0},
                                                           {"大前天", -3},
                                                           {"大后天", 3},
                                                           {"前天", -2},
                                                           {"后天", 2},
                                                           {"昨天", -1},
                                                           {"昨晚", -1},
                                                           {"明天", 1},
                                                           {"今天", 0}});

/// ISO 8601 may leave out the seconds, and the offset's colon or minutes; RFC 3339 may not.
std::string as_rfc3339(std::string time) {
  constexpr std::size_t kMinutesEnd = 16;
  if (time.size() < kMinutesEnd) return time;
  if (time.size() == kMinutesEnd || time[kMinutesEnd] != ':') time.insert(kMinutesEnd, ":00");
  const std::size_t sign = time.find_first_of("+-", kMinutesEnd);
  const std::size_t offset_length = sign == std::string::npos ? 0 : time.size() - sign - 1;
  if (offset_length == 2) time += ":00";
  if (offset_length == 4) time.insert(sign + 3, ":");
  return time;
}

}  // namespace

std::string day_of(Time time) { return iso_time(time).substr(0, kDayLength); }

std::optional<Time> start_of_day(std::string_view text) {
  if (text.size() != kDayLength) return std::nullopt;
  const auto time = parse_time(std::string(text) + "T00:00:00Z");
  return time ? std::optional(*time) : std::nullopt;
}

Result<Time> loose_time(const Json& given) {
  if (given.is_number() && given >= 0 && given <= kLastUnixSecond)
    return Time(from_seconds(given.get<double>()));
  if (given.is_string()) {
    const auto& text = given.get_ref<const std::string&>();
    if (const auto midnight = start_of_day(text)) return *midnight;
    for (const char* zone : {"", "Z"}) {
      if (auto time = parse_time(as_rfc3339(text) + zone)) return time;
    }
  }
  return fail(Code::invalid_argument,
              "must be Unix seconds, a day such as 2021-03-10, or a time such as 2021-03-10T12:00:00Z");
}

std::optional<LocalTime> read_local_time(Fields& fields, std::string_view key) {
  if (!fields.has(key)) return std::nullopt;
  const auto time = loose_time(fields.any(key));
  if (!time) {
    fields.refuse(key, time.error().message);
    return std::nullopt;
  }
  const std::string_view written = text_member(fields.json(), key).substr(0, kDayLength);
  return LocalTime{*time, start_of_day(written) ? std::string(written) : day_of(*time)};
}

std::string read_day(Fields& fields, std::string_view key) {
  return read_local_time(fields, key).value_or(LocalTime()).day;
}

std::string weekday_of(std::string_view day) {
  constexpr std::array kNames = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                 "Thursday", "Friday", "Saturday"};
  const auto midnight = std::chrono::floor<std::chrono::days>(start_of_day(day).value_or(Time()));
  return kNames.at(std::chrono::weekday(midnight).c_encoding());
}

std::string day_meant(std::string_view text, std::string_view day) {
  for (const auto& [words, days] : kRelativeDays) {
    if (text.find(words) != std::string_view::npos)
      return day_of(start_of_day(day).value_or(Time()) + std::chrono::days(days));
  }
  return "";
}

}  // namespace respool
