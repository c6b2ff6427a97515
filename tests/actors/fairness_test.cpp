#include <gtest/gtest.h>

#include "actors/admission.h"
#include "actors/intake.h"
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

/// Lets letters pass until there is no room, and returns how many did.
std::size_t fill(Intake& intake) {
  std::size_t passed = 0;
  for (; intake.has_room(); ++passed) intake.count_one();
  return passed;
}

void hold_from(Intake& intake, const std::string& user, const std::string& stream) {
  intake.hold(make_letter({.name = stream}, share_of("", user, stream), Wake(), nullptr));
}

TEST(Intakes, UsersTakeTurnsAndAllNamelessStreamsShareEveryOther) {
  Intake intake(1);
  fill(intake);
  for (int i = 0; i < 4; ++i) hold_from(intake, "flood", "f");
  for (const char* stream : {"1", "1", "2", "3", "4", "5"}) hold_from(intake, "", stream);
  hold_from(intake, "quiet", "q");
  EXPECT_FALSE(intake.take());

  intake.end_round({});
  std::string order;
  while (const LetterPtr letter = intake.take()) order += letter->to.name;
  EXPECT_EQ(order, "f1q2f3f4f51");
}

TEST(Intakes, RoundsShrinkWhileTheyAreSlowAndThenGrowBack) {
  Intake intake(1);
  const auto round_after_many = [&](std::chrono::nanoseconds took) {
    std::size_t size = 0;
    for (int i = 0; i < 100; ++i) {
      intake.end_round(took);
      size = fill(intake);
    }
    return size;
  };
  const std::size_t largest = fill(intake) / 2;
  EXPECT_EQ(round_after_many(std::chrono::seconds(1)), largest);  // nobody is waiting
  hold_from(intake, "flood", "f");
  EXPECT_LT(round_after_many(std::chrono::seconds(1)), largest / 4);
  EXPECT_EQ(round_after_many({}), largest);
}

TEST(Intakes, PressureIsTheWaitThatALastingQueueWouldTake) {
  using namespace std::chrono_literals;
  Intake intake(1);
  for (int i = 0; i < 3000; ++i) hold_from(intake, "flood", "f");
  for (int i = 0; i < 1000; ++i) intake.take();
  EXPECT_EQ(intake.measure({}, 1s).on_users, Pressure::none);

  const auto later = std::chrono::steady_clock::now() + 1000s;  // so one a second has passed, and 2,000 wait
  EXPECT_EQ(intake.measure(later, 1000s).on_users, Pressure::crowded);
  EXPECT_EQ(intake.measure(later, 3000s).on_users, Pressure::crowded);
  EXPECT_EQ(intake.measure(later, 9000s).on_users, Pressure::none);
  hold_from(intake, "", "s");
  EXPECT_EQ(intake.measure(later, 0s).on_streams, Pressure::none);
  for (int i = 0; i < 1000; ++i) hold_from(intake, std::to_string(i), "t");
  EXPECT_EQ(intake.measure(later, 1000s).on_users, Pressure::full);
}

TEST(Admissions, PressureRefusesFloodsFirstAndOnlyThoseOfItsKind) {
  Admission admission;
  admission.set_pressures({.on_users = Pressure::crowded, .on_streams = Pressure::full});
  std::vector<std::shared_ptr<void>> tickets;
  while (auto ticket = admission.admit(share_of("", "flood", "t"))) tickets.push_back(*ticket);
  EXPECT_EQ(tickets.size(), kShareWhenCrowded);
  EXPECT_TRUE(admission.admit(share_of("", "quiet", "t")));
  EXPECT_FALSE(admission.admit(share_of("", "", "t")));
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
