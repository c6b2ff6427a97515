#include "memory/jobs/give_way.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace respool {
namespace {

/// What is left of `proposed` after a later write turned `before` into `current`, and what was left out.
std::string given_way(std::string_view before, std::string_view current, std::string_view proposed,
                      std::string_view schema = "{}") {
  const auto [document, left_out] = give_way({{from_text(before), from_text(current)}}, from_text(current),
                                             from_text(proposed), Schema::compile(from_text(schema)).value());
  return fmt::format("{} {}", to_text(document), fmt::join(left_out, " "));
}

TEST(GiveWay, KeepsChangesToOtherFieldsAtAnyDepth) {
  EXPECT_EQ(given_way(R"({"o":{"x":1,"z":1}})", R"({"o":{"x":2,"z":1}})", R"({"a":0,"o":{"x":3,"y":3}})"),
            R"({"a":0,"o":{"x":2,"y":3}} /o/x)");
}

TEST(GiveWay, NeitherBringsBackNorRemovesAField) {
  EXPECT_EQ(given_way(R"({"a":1,"n":1})", R"({"b":1,"n":null})", R"({"a":2,"n":1})"),
            R"({"b":1,"n":null} /a /b /n)");
}

TEST(GiveWay, ChangesOnlyTheOtherElementsOfAList) {
  EXPECT_EQ(given_way(R"({"l":[1,2]})", R"({"l":[2,3]})", R"({"l":[3,1,4,3]})"), R"({"l":[3,4]} /l)");
}

TEST(GiveWay, DoesNotAddItsOwnVersionOfAnElementThatWasRewritten) {
  EXPECT_EQ(given_way(R"({"l":[{"n":1}]})", R"({"l":[{"n":3}]})", R"({"l":[{"n":2}]})"),
            R"({"l":[{"n":3}]} /l)");
}

TEST(GiveWay, LeavesOutAFieldThatDoesNotFitWithoutAnother) {
  EXPECT_EQ(given_way(R"({"city":"a"})", "{}", R"({"age":1,"city":"b","street":"c"})",
                      R"({"dependentRequired":{"street":["city"]}})"),
            R"({"age":1} /city /street)");
}

}  // namespace
}  // namespace respool
