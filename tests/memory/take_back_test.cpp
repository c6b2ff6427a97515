#include "memory/jobs/take_back.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

namespace respool {
namespace {

std::string taken_back(std::string_view before, std::string_view after, std::string_view current) {
  const auto result = take_back(from_text(before), from_text(after), from_text(current));
  return result ? to_text(*result) : result.error().message;
}

TEST(TakeBack, RestoresWhatWasRemovedWhereItStood) {
  EXPECT_EQ(taken_back(R"({"a":[1,2,3],"b":null})", R"({"a":[1,3]})", R"({"a":[1,3,4],"c":0})"),
            R"({"a":[1,2,3,4],"b":null,"c":0})");
}

TEST(TakeBack, LeavesWhatOthersAddedToAListOrObjectThatItBegan) {
  EXPECT_EQ(taken_back(R"({"a":null})", R"({"a":[1],"o":{"x":1}})", R"({"a":[1,2],"o":{"x":1,"y":2}})"),
            R"({"a":[2],"o":{"y":2}})");
}

TEST(TakeBack, RefusesWhereItsOwnChangeWasChangedAgain) {
  EXPECT_THAT(taken_back(R"({"o":{"x":1}})", R"({"o":{"x":2}})", R"({"o":{"x":3}})"),
              testing::HasSubstr("/o/x"));
  EXPECT_THAT(taken_back(R"({"a":[]})", R"({"a":[{"n":1}]})", R"({"a":[{"n":2}]})"),
              testing::HasSubstr("/a"));
}

RC_GTEST_PROP(TakeBack, OfTwoAppendsLeavesTheOther, (std::vector<int> base, int first, int second)) {
  const auto with = [&](const std::vector<int>& more) {
    std::vector<int> all = base;
    all.insert(all.end(), more.begin(), more.end());
    return Json{{"list", all}};
  };
  RC_ASSERT(to_text(take_back(with({}), with({first}), with({first, second})).value()) ==
            to_text(with({second})));
}

}  // namespace
}  // namespace respool
