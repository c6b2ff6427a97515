#include "graph/privacy.h"

#include <gtest/gtest.h>

namespace respool {
namespace {

TEST(Secrets, AreFoundByNameOrByLookAtAnyDepth) {
  Json config = from_text(R"({
    "api_key": "a", "AuthToken": "b", "db": {"password": 1234, "host": "db"}, "note": "sk-0123456789abcdef",
    "url": "postgresql://me:pw@db/x", "servers": [{"token": "c"}],
    "topic": "ferries", "max_tokens": 5, "user_id": "sk-0123456789abcdef", "site": "https://example.org/a:b@c"})");
  const Json secrets = take_secrets(config);
  EXPECT_EQ(config, from_text(R"({"db": {"host": "db"}, "topic": "ferries", "max_tokens": 5,
                                  "user_id": "sk-0123456789abcdef", "site": "https://example.org/a:b@c"})"));
  EXPECT_EQ(secrets["db"]["password"], 1234);
}

TEST(Secrets, AreNotSeenInCommonHarmlessNames) {
  Json config = {{"sort_key", "date"},
                 {"outputKey", "answer"},
                 {"resort_key", "a"},
                 {"cache_key", "sk-0123456789abcdef"}};
  take_secrets(config);
  EXPECT_EQ(config, Json({{"sort_key", "date"}, {"outputKey", "answer"}}));
}

TEST(Masks, HideValuesInJsonWithoutBreakingIt) {
  Mask mask;
  mask.hide({{"name", "A \"quoted\" name"}, {"pin", 4711}, {"word", "type"}});
  const Blob masked = mask.over(blob_of({{"type", "Hello, A \"quoted\" name"}, {"n", 4711}}));
  EXPECT_EQ(json_of(masked), Json({{"type", "Hello, [name]"}, {"n", "[pin]"}}));
}

TEST(Masks, TakeTheLongestValueAndNeverMaskTheirOwnLabels) {
  Mask mask;
  mask.hide({{"abcabc", Json(40, "abc")}, {"long", "abcde"}, {"other", "abcdx"}});
  EXPECT_EQ(mask.over(std::string("abc abcde abcdz ab")), "[abcabc] [long] [abcabc]dz ab");
}

}  // namespace
}  // namespace respool
