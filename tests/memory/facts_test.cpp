#include <gmock/gmock.h>

#include "memory/facts/dates.h"

namespace respool {
namespace {

TEST(DayMeant, TellsALongerPhraseFromTheOneThatItHolds) {
  const std::string_view day = "2021-03-10";
  EXPECT_EQ(day_meant("大前天粉刷了棚子", day), "2021-03-07");
  EXPECT_EQ(day_meant("前天粉刷了棚子", day), "2021-03-08");
  EXPECT_EQ(day_meant("后天去北京", day), "2021-03-12");
  EXPECT_EQ(day_meant("大后天去北京", day), "2021-03-13");
  EXPECT_EQ(day_meant("Flies the day after tomorrow", day), "2021-03-12");
}

}  // namespace
}  // namespace respool
