#include <gtest/gtest.h>

#include "actors/admission.h"
#include "actors/lane.h"
#include "events/limits.h"

namespace respool {
namespace {

/// The shares in the order that a lane of one place serves them.
std::string served(Lane& lane) {
  std::string order;
  while (const auto work = lane.take()) {
    order += work->share;
    lane.release(work->priority);
  }
  return order;
}

TEST(Lanes, SharesTakeTurnsHoweverMuchEachHasWaiting) {
  Lane lane;
  for (const char share : std::string("aaaaabbc")) lane.push({.share = {share}});
  EXPECT_EQ(served(lane), "abcabaaa");
}

TEST(Lanes, ChatGoesFirstYetExtractionGetsATurn) {
  Lane lane;
  for (int i = 0; i < 2; ++i) lane.push({.share = "x", .priority = Priority::extraction});
  for (int i = 0; i < 9; ++i) lane.push({.share = "c"});
  EXPECT_EQ(served(lane), "cccccccxccx");
}

TEST(Lanes, ABacklogOfExtractionLeavesHalfThePlacesFree) {
  Lane lane;
  for (int i = 0; i < 9; ++i) lane.push({.capacity = 4, .priority = Priority::extraction});
  EXPECT_TRUE(lane.take() && lane.take());
  EXPECT_FALSE(lane.take());
}

TEST(Admissions, FloodsAreRefusedAtTheirLimitsWhileAQuietUserGetsIn) {
  Admission admission;
  std::vector<std::shared_ptr<void>> tickets;
  const auto flood = [&](const std::string& share) {
    while (auto ticket = admission.admit(share)) tickets.push_back(*ticket);
  };
  flood("first");
  EXPECT_EQ(tickets.size(), kMaxRequestsPerSubject);
  tickets.pop_back();
  EXPECT_TRUE(admission.admit("first"));
  for (int i = 0; i < 100; ++i) flood(std::to_string(i));
  EXPECT_TRUE(admission.admit("quiet"));
  for (int i = 0; i < 10'000; ++i) flood(std::to_string(i));
  EXPECT_EQ(tickets.size(), kMaxRequestsInFlight);
  EXPECT_EQ(admission.admit("quiet").error().code, Code::overloaded);
}

}  // namespace
}  // namespace respool
