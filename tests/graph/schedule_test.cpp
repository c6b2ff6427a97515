#include "graph/crons/schedule.h"

#include <gmock/gmock.h>

namespace respool {
namespace {

using testing::ElementsAre;

/// The next three, in UTC and to the minute.
std::vector<std::string> firings(std::string_view text, std::string_view after,
                                 const std::string& zone = {}) {
  const Schedule schedule = Schedule::parse(text, zone).value();
  std::vector<std::string> times;
  for (Time time = parse_time(after).value(); times.size() < 3;) {
    time = schedule.next_after(time).value_or(Time());
    times.push_back(iso_time(time).substr(0, 16));
  }
  return times;
}

TEST(ScheduleTest, ReadsListsRangesStepsAndNames) {
  EXPECT_THAT(firings("*/25 9-10 * * *", "2027-01-02T10:25:00Z"),
              ElementsAre("2027-01-02T10:50", "2027-01-03T09:00", "2027-01-03T09:25"));
  EXPECT_THAT(firings(" 0  6 * JAN,mar Fri-Sun\r\n", "2027-01-30T07:00:00Z"),
              ElementsAre("2027-01-31T06:00", "2027-03-05T06:00", "2027-03-06T06:00"));
  EXPECT_THAT(firings("@weekly", "2027-01-02T00:00:00Z"),
              ElementsAre("2027-01-03T00:00", "2027-01-10T00:00", "2027-01-17T00:00"));
  EXPECT_THAT(firings("@every 90m", "2027-01-02T00:10:00Z"),
              ElementsAre("2027-01-02T01:30", "2027-01-02T03:00", "2027-01-02T04:30"));
}

TEST(ScheduleTest, AStepFromAWeekdayEndsOnSaturdayUnlessItsRangeGoesOn) {
  const std::string_view thursday = "2027-01-07T00:00:00Z";
  EXPECT_THAT(firings("0 0 * * 1/2", thursday),
              ElementsAre("2027-01-08T00:00", "2027-01-11T00:00", "2027-01-13T00:00"));
  EXPECT_THAT(firings("0 0 * * 1-7/2", thursday),
              ElementsAre("2027-01-08T00:00", "2027-01-10T00:00", "2027-01-11T00:00"));
  EXPECT_THAT(firings("0 0 * * */2", thursday),
              ElementsAre("2027-01-09T00:00", "2027-01-10T00:00", "2027-01-12T00:00"));
}

TEST(ScheduleTest, FindsRareDays) {
  EXPECT_THAT(firings("0 0 29 2 *", "2093-01-01T00:00:00Z"),
              ElementsAre("2096-02-29T00:00", "2104-02-29T00:00", "2108-02-29T00:00"));
  EXPECT_THAT(firings("0 0 L * *", "2028-01-01T00:00:00Z"),
              ElementsAre("2028-01-31T00:00", "2028-02-29T00:00", "2028-03-31T00:00"));
}

TEST(ScheduleTest, TakesEitherKindOfDayWhenBothAreGiven) {
  EXPECT_THAT(firings("0 0 13 * 5", "2027-01-02T00:00:00Z"),
              ElementsAre("2027-01-08T00:00", "2027-01-13T00:00", "2027-01-15T00:00"));
}

TEST(ScheduleTest, FiresOnceWhenTheClocksChange) {
  EXPECT_THAT(firings("30 2 * * *", "2027-03-13T00:00:00Z", "America/New_York"),
              ElementsAre("2027-03-13T07:30", "2027-03-14T07:00", "2027-03-15T06:30"));
  EXPECT_THAT(firings("30 1 * * *", "2027-11-06T00:00:00Z", "America/New_York"),
              ElementsAre("2027-11-06T05:30", "2027-11-07T05:30", "2027-11-08T06:30"));
}

TEST(ScheduleTest, AnHourlyOneGoesByTheTimeThatPasses) {
  EXPECT_THAT(firings("30 * * * *", "2027-11-07T05:00:00Z", "America/New_York"),
              ElementsAre("2027-11-07T05:30", "2027-11-07T06:30", "2027-11-07T07:30"));
  EXPECT_THAT(firings("0 * * * *", "2027-01-02T00:00:00Z", "Asia/Kathmandu"),
              ElementsAre("2027-01-02T00:15", "2027-01-02T01:15", "2027-01-02T02:15"));
}

TEST(ScheduleTest, RefusesWhatItCannotRead) {
  for (const char* text : {"", "* * * * * *", "60 * * * *", "5-1 * * * *", "*/0 * * * *", "1,,2 * * * *",
                           "* * 31 4 *", "* * * * onm", "*-5 * * * *", "@every 0s", "@every 5", "@reboot"}) {
    EXPECT_FALSE(Schedule::parse(text, "")) << text;
  }
  for (const char* zone :
       {"Paris", "Europe", "../zoneinfo/UTC", "localtime", "Europe//Paris", "Europe/./Paris"})
    EXPECT_FALSE(Schedule::parse("* * * * *", zone)) << zone;
  EXPECT_TRUE(Schedule::parse("* * * * *", "UTC"));
}

}  // namespace
}  // namespace respool
