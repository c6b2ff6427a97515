#include "memory/json/patch.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "events/limits.h"
#include "tests/support/any_json.h"

namespace respool {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string patched(std::string_view document, std::string_view patch) {
  const auto result = apply_patch(from_text(document), from_text(patch));
  return result ? to_text(*result) : result.error().message;
}

TEST(Patch, AFailureNamesTheOperationAndTheKeysThatExistButNoValue) {
  EXPECT_THAT(
      patched(R"({"colour": "red"})", R"([{"op": "replace", "path": "/colour", "value": "blue"},
                                                  {"op": "replace", "path": "/size/width", "value": 1}])"),
      AllOf(HasSubstr("operation 2 of 2"), HasSubstr(R"("/size/width")"), HasSubstr(R"(no key "size")"),
            HasSubstr(R"(its keys are "colour")"), Not(HasSubstr("blue"))));
}

TEST(Patch, OperationsOnAnArrayApplyInOrderAndAFailureGivesItsLength) {
  const std::string_view items = R"({"items": ["a", "b", "c"]})";
  EXPECT_EQ(patched(items, R"([{"op": "add", "path": "/items/-", "value": "d"}])"),
            R"({"items":["a","b","c","d"]})");
  EXPECT_EQ(patched(items, R"([{"op": "remove", "path": "/items/0"}, {"op": "remove", "path": "/items/1"}])"),
            R"({"items":["b"]})");
  EXPECT_THAT(patched(items, R"([{"op": "replace", "path": "/items/5", "value": 1}])"),
              HasSubstr("of length 3"));
}

TEST(Patch, NothingGoesIntoAScalarOrIntoItself) {
  EXPECT_THAT(patched(R"({"a": null})", R"([{"op": "add", "path": "/a/-", "value": 1}])"),
              HasSubstr(R"("/a" is null)"));
  EXPECT_THAT(patched(R"({"a": {}})", R"([{"op": "move", "from": "/a", "path": "/a/b"}])"),
              HasSubstr("into itself"));
}

TEST(Patch, TestComparesNumbersByValue) {
  EXPECT_EQ(patched("[1]", R"([{"op": "test", "path": "/0", "value": 1.0}])"), "[1]");
  EXPECT_THAT(patched("[-1]", R"([{"op": "test", "path": "/0", "value": 18446744073709551615}])"),
              HasSubstr("another value"));
}

TEST(Patch, GrowthDepthAndLengthAreBounded) {
  const auto repeated = [](std::size_t times, std::string_view operation) {
    const auto result = apply_patch(Json::array({std::string(10'000, 'a'), Json::array()}),
                                    Json(times, from_text(operation)));
    return result ? std::nullopt : std::optional(result.error().code);
  };
  const std::string_view doubles = R"({"op": "copy", "from": "", "path": "/-"})";
  EXPECT_EQ(repeated(10, doubles), std::nullopt);
  EXPECT_EQ(repeated(60, doubles), Code::too_large);
  const std::string_view idles = R"({"op": "test", "path": "/1", "value": []})";
  EXPECT_EQ(repeated(kMaxPatchOperations, idles), std::nullopt);
  EXPECT_EQ(repeated(kMaxPatchOperations + 1, idles), Code::too_large);

  const std::string deepest = std::string(kMaxJsonDepth, '[') + std::string(kMaxJsonDepth, ']');
  EXPECT_EQ(patched(deepest, R"([{"op": "copy", "from": "/0", "path": "/-"}])").front(), '[');
  EXPECT_THAT(patched(deepest, R"([{"op": "copy", "from": "", "path": "/-"}])"), HasSubstr("levels deep"));
}

RC_GTEST_PROP(Patch, TheDifferenceOfTwoDocumentsTurnsOneIntoTheOther, ()) {
  const Json before = any_json();
  const Json after = any_json();
  RC_ASSERT(to_text(apply_patch(before, Json::diff(before, after)).value()) == to_text(after));
}

}  // namespace
}  // namespace respool
