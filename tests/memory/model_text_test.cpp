#include "memory/json/model_text.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

namespace respool {
namespace {

RC_GTEST_PROP(ModelText, AnyTextInAValueSurvivesFencesAndProse, ()) {
  const auto pieces = *rc::gen::container<std::vector<std::string>>(
      rc::gen::element<std::string>("{", "}", "[", "]", "\"", "\\", "```", "</think>", "a", "好"));
  std::string text;
  for (const std::string& piece : pieces) text += piece;
  const Json value = {{"text", text}};
  for (const char* before : {"", "```json\n", "<think>{\"no\": [</think> So: "})
    RC_ASSERT(to_text(json_in(before + to_text(value) + "\n``` Done {ok}.").value().at(0)) == to_text(value));
}

TEST(ModelText, NoBeginningOfAValuePassesForAValue) {
  const std::string whole = R"({"facts": [{"text": "one"}, {"text": "two"}]})";
  for (std::size_t length = 1; length < whole.size(); ++length)
    EXPECT_FALSE(json_in(whole.substr(0, length))) << length;
}

TEST(ModelText, AMillionBracketsAreNoValue) {
  EXPECT_THAT(json_in(std::string(1'000'000, '[') + "x").value(), testing::IsEmpty());
}

}  // namespace
}  // namespace respool
