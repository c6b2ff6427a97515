#include <gmock/gmock.h>

#include "memory/facts/dates.h"
#include "memory/facts/fact.h"
#include "memory/facts/proposals.h"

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

TEST(TextHash, IgnoresCaseInAnyScript) {
  EXPECT_EQ(text_hash(" Likes  TEA."), text_hash("likes tea"));
  EXPECT_EQ(text_hash("Élève à Lyon"), text_hash("élève À lyon"));
  EXPECT_EQ(text_hash("Живёт в Москве"), text_hash("живёт в москве"));
  EXPECT_EQ(text_hash("ΟΔΟΣ"), text_hash("οδος"));
}

TEST(TextHash, KeepsAccents) { EXPECT_NE(text_hash("Su papá"), text_hash("Su papa")); }

TEST(ProposalsIn, RefusesAnAnswerThatWasCutOffThoughItsJsonIsWhole) {
  Json answer = from_text(R"({"tool_calls": [{"args": {"facts": ["Likes tea"]}}]})");
  EXPECT_TRUE(proposals_in(answer).has_value());
  for (const char* reason : {"length", "model_length", "content_filter"}) {
    answer["response_metadata"]["finish_reason"] = reason;
    EXPECT_FALSE(proposals_in(answer).has_value()) << reason;
  }
}

}  // namespace
}  // namespace respool
