#include "events/filter.h"

#include <gmock/gmock.h>

namespace respool {
namespace {

using testing::HasSubstr;

bool matches(std::string_view filter, std::string_view document) {
  return Filter::parse(from_text(filter)).value().matches(from_text(document));
}

std::string refusal(std::string_view filter) {
  const auto parsed = Filter::parse(from_text(filter));
  return parsed ? "accepted" : parsed.error().message;
}

TEST(Filter, NullAndTheEmptyObjectMatchEverything) {
  EXPECT_TRUE(matches("null", R"({"a": 1})"));
  EXPECT_TRUE(matches("{}", R"({"a": 1})"));
}

TEST(Filter, EveryKeyMustHold) {
  EXPECT_TRUE(matches(R"({"a": 1, "b": [2]})", R"({"a": 1.0, "b": [2], "c": 3})"));
  EXPECT_FALSE(matches(R"({"a": 1, "b": [2]})", R"({"a": 1, "b": [2, 3]})"));
  EXPECT_FALSE(matches(R"({"a": 1})", R"({"a": true})"));
}

TEST(Filter, NestedObjectsMatchInPartUnlessAskedToBeEqual) {
  const char* document = R"({"o": {"x": 1, "y": 2}, "n": 5})";
  EXPECT_TRUE(matches(R"({"o": {"x": 1}})", document));
  EXPECT_FALSE(matches(R"({"o": {"x": 2}})", document));
  EXPECT_FALSE(matches(R"({"o": {"$eq": {"x": 1}}})", document));
  EXPECT_TRUE(matches(R"({"o": {}})", document));
  EXPECT_FALSE(matches(R"({"n": {}})", document));
}

TEST(Filter, PathsIndexListsFromEitherEnd) {
  const char* document = R"({"l": [{"v": "first"}, {"v": "last"}], "o": {"0": 7}})";
  EXPECT_TRUE(matches(R"({"l.0.v": "first", "l.-1.v": "last", "l.-2.v": "first", "o.0": 7})", document));
  for (const std::string path : {"l.2", "l.-3", "l.x", "l.0x", "l.99999999999999999999", "l.0.v.w"}) {
    EXPECT_TRUE(matches(R"({")" + path + R"(": {"$exists": false}})", document)) << path;
  }
}

TEST(Filter, OrdersOnlyValuesOfOneType) {
  const Filter filter = Filter::parse(from_text(R"({"rank": {"$gte": 10}})")).value();
  Json kept;
  for (const Json& rank : from_text(R"([2, 9, 10, 100, "high", "11", null, true, 18446744073709551615])")) {
    if (filter.matches(Json{{"rank", rank}})) kept.push_back(rank);
  }
  EXPECT_EQ(to_text(kept), "[10,100,18446744073709551615]");
  EXPECT_FALSE(filter.matches(Json::object()));
  EXPECT_TRUE(matches(R"({"day": {"$lt": "2021-10"}})", R"({"day": "2021-03"})"));
  EXPECT_FALSE(matches(R"({"day": {"$lte": "2021"}})", R"({"day": 3})"));
}

TEST(Filter, BothBoundsApply) {
  const char* filter = R"({"level": {"$gt": 3, "$lte": 7}})";
  EXPECT_FALSE(matches(filter, R"({"level": 3})"));
  EXPECT_TRUE(matches(filter, R"({"level": 7})"));
  EXPECT_FALSE(matches(filter, R"({"level": 9})"));
}

TEST(Filter, AMissingFieldIsNullButDoesNotExist) {
  EXPECT_TRUE(matches(R"({"a": null, "b": {"$ne": 1, "$nin": [1], "$exists": false}})", "{}"));
  EXPECT_TRUE(matches(R"({"a": {"$exists": true}})", R"({"a": null})"));
  EXPECT_FALSE(matches(R"({"a": {"$size": 0}})", "{}"));
}

TEST(Filter, TestsMembershipAndSize) {
  const char* document = R"({"tags": ["x", 2], "text": "我叫小明"})";
  EXPECT_TRUE(matches(R"({"tags": {"$contains": 2, "$size": 2}, "tags.0": {"$in": ["x", "y"]}})", document));
  EXPECT_TRUE(matches(R"({"text": {"$contains": "小明", "$size": {"$gt": 3, "$lt": 5}}})", document));
  EXPECT_FALSE(matches(R"({"tags": {"$contains": "2"}})", document));
  EXPECT_FALSE(matches(R"({"text": {"$contains": "明小"}})", document));
  EXPECT_FALSE(matches(R"({"tags.0": {"$nin": ["x"]}})", document));
}

TEST(Filter, CombinesConditionsAtAnyLevel) {
  const char* filter = R"({"$or": [{"a": 1}, {"$and": [{"b": 2}, {"$not": {"c": 3}}]}]})";
  EXPECT_TRUE(matches(filter, R"({"a": 1, "c": 3})"));
  EXPECT_TRUE(matches(filter, R"({"b": 2})"));
  EXPECT_FALSE(matches(filter, R"({"b": 2, "c": 3})"));
  EXPECT_TRUE(matches(R"({"a": {"$or": [{"$lt": 0}, {"$gt": 9}], "$not": 11}})", R"({"a": 10})"));
  EXPECT_FALSE(matches(R"({"a": {"$not": {"$gt": 9}}})", R"({"a": 10})"));
}

TEST(Filter, ComparesWithAnotherField) {
  const char* filter = R"({"count": {"$lt": {"$path": "limits.0"}}})";
  EXPECT_TRUE(matches(filter, R"({"count": 1, "limits": [2]})"));
  EXPECT_FALSE(matches(filter, R"({"count": 2, "limits": [2]})"));
  EXPECT_FALSE(matches(filter, R"({"count": 2})"));
  EXPECT_TRUE(matches(R"({"a": {"$path": "b"}})", R"({"a": "x", "b": "x"})"));
}

TEST(Filter, RefusesMistakesWhenParsed) {
  EXPECT_THAT(refusal(R"({"a": {"$contans": 1}})"), HasSubstr(R"(did you mean "$contains"?)"));
  EXPECT_THAT(refusal(R"({"$or": [{"a": 1}, {"b": {"$regex": "x"}}]})"), HasSubstr("$or.1.b.$regex"));
  EXPECT_THAT(refusal(R"({"$gt": 1})"), HasSubstr("under the name of a field"));
  EXPECT_THAT(refusal(R"({"a": {"$in": 1}})"), HasSubstr("must be a list"));
  EXPECT_THAT(refusal(R"({"a": {"$gt": [1]}})"), HasSubstr("must be a number or a string"));
  EXPECT_THAT(refusal(R"({"a": {"$exists": 1}})"), HasSubstr("true or false"));
  EXPECT_THAT(refusal(R"({"a": {"$size": "2"}})"), HasSubstr("a number or a condition"));
  EXPECT_THAT(refusal(R"({"$and": []})"), HasSubstr("at least one"));
  EXPECT_THAT(refusal("[1]"), HasSubstr("must be an object"));
}

TEST(Filter, ParsesOnlyTheElementThatItNames) {
  const std::vector<Blob> elements = {Blob("not JSON"), Blob(R"({"type": "ai"})")};
  const Lookup lookup = [&](std::string_view) { return LazyJson::of(Value::of(List(elements))); };
  const Json filter = from_text(R"({"messages.-1.type": "ai", "messages": {"$size": 2, "$exists": true}})");
  EXPECT_TRUE(Filter::parse(filter)->matches(lookup));
}

TEST(Filter, CaseIsIgnoredInEveryScript) {
  const std::string_view document = R"({"text": "École in Москва, οδός"})";
  for (const std::string part : {"éCOLE IN", "москва", "ΟΔΌΣ"})
    EXPECT_TRUE(matches(R"({"text": {"$icontains": ")" + part + R"("}})", document)) << part;
  EXPECT_FALSE(matches(R"({"text": {"$icontains": "ecole"}})", document));
}

}  // namespace
}  // namespace respool
