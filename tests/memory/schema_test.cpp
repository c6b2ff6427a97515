#include "memory/json/schema.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "events/limits.h"
#include "memory/json/values.h"
#include "tests/support/any_json.h"

namespace respool {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Schema compiled(std::string_view schema) { return Schema::compile(from_text(schema)).value(); }

std::string faults(std::string_view schema, std::string_view document) {
  return describe(compiled(schema).check(from_text(document)));
}

std::string refusal(const Json& schema) {
  const auto result = Schema::compile(schema);
  return result ? "" : result.error().message;
}

bool text_fits(const char* keyword, const std::string& value, const std::string& text) {
  return Schema::compile({{keyword, value}}).value().check(text).empty();
}

constexpr std::string_view kOwner = R"({
  "properties": {
    "name": {"type": "string", "default": "unknown"},
    "age": {"type": "integer", "default": null},
    "home": {"anyOf": [{"$ref": "#/$defs/Home"}, {"type": "null"}]},
    "pets": {"items": {"oneOf": [{"$ref": "#/$defs/Cat"}, {"$ref": "#/$defs/Dog"}]}},
    "notes": {"type": "object"},
    "counts": {"properties": {"all": {}}, "additionalProperties": {"type": "integer"}}},
  "$defs": {
    "Home": {"type": "object", "properties": {"city": {"minLength": 1}, "floor": {"default": 0}}, "required": ["city"]},
    "Cat": {"type": "object", "properties": {"kind": {"const": "cat"}, "lives": {"maximum": 9, "default": 9}}},
    "Dog": {"type": "object", "properties": {"kind": {"const": "dog"}, "barks": {"type": "boolean"}}}}})";

TEST(Schemas, EveryViolationHasItsPointerAndWhatWasExpected) {
  EXPECT_EQ(faults(kOwner, R"({"name": 1, "home": {}, "counts": {"a/b": 0.5}})"),
            "/counts/a~1b: must be an integer, not a number with a fraction; /home/city: is required; "
            "/name: must be a string, not an integer");
  EXPECT_EQ(compiled(R"({"items": false})").check(Json(100, 0)).size(), kMaxViolations);
}

TEST(Schemas, AUnionReportsTheAlternativeThatWasMeant) {
  EXPECT_EQ(faults(kOwner, R"({"home": "Ulm"})"), "/home: must be an object or null, not a string");
  EXPECT_EQ(faults(kOwner, R"({"pets": [{"kind": "dog", "barks": 1, "lives": 10}, {"kind": "eel"}]})"),
            R"(/pets/0/barks: must be a boolean, not an integer; /pets/1/kind: must be one of "cat", "dog")");
  EXPECT_EQ(faults(R"({"anyOf": [{"const": "never"}, {"format": "date"}]})", R"("soon")"),
            R"(the document: must be "never", or must be a date such as 2024-05-31)");
}

TEST(Schemas, WhatCannotBeEnforcedIsRefusedByNameAndPlace) {
  const auto nested = [](std::string_view schema) {
    return refusal({{"properties", {{"a", from_text(schema)}}}});
  };
  for (const auto& [schema, name] : std::initializer_list<std::pair<std::string_view, std::string>>{
           {R"({"maxlength": 3})", "maxlength"},
           {R"({"format": "colour"})", "colour"},
           {R"({"format": "ulid"})", "ulid"},
           {R"({"$ref": "http://127.0.0.1:9/schema"})", "never fetched"},
           {R"({"$ref": "#/$defs/Missing"})", "Missing"},
           {R"({"not": {}, "$ref": "#/properties/a"})", "back to itself"},
           {R"({"minimum": "3"})", "minimum"},
           {R"({"required": true})", "required"},
           {R"({"pattern": "(a)\\1"})", "back-reference"},
           {R"({"pattern": "(?<=a+)b"})", "look-behind"},
           {R"({"pattern": "[a"})", "not closed"},
           {R"("string")", "a schema is an object"}}) {
    EXPECT_THAT(nested(schema), AllOf(HasSubstr("at #/properties/a,"), HasSubstr(name)));
  }
  EXPECT_EQ(nested(R"({"x-widget": "slider", "title": "A"})"), "");
}

TEST(Schemas, NumbersAreExactAtAnySize) {
  EXPECT_EQ(faults(R"({"type": "integer", "multipleOf": 3, "minimum": 1e20})", "100000000000000000002"), "");
  EXPECT_THAT(faults(R"({"maximum": 100000000000000000001})", "100000000000000000002"), HasSubstr("at most"));
  EXPECT_THAT(faults(R"({"minimum": -9223372036854775808})", "-9223372036854775809"), HasSubstr("at least"));
  EXPECT_THAT(faults(R"({"const": 9007199254740992.0})", "9007199254740993"), HasSubstr("must be"));
  EXPECT_EQ(faults(R"({"multipleOf": 0.01})", "19.99"), "");
}

TEST(Schemas, PatternsMeanWhatTheyMeanInJavaScript) {
  struct Case {
    const char *pattern, *fitting, *other;
  };
  for (const auto& [pattern, fitting, other] : {Case{R"(^\d$)", "3", "٣"},
                                                {R"(^\w+$)", "a_1", "é"},
                                                {"^a$", "a", "a\n"},
                                                {"^.$", "😀", "\r"},
                                                {"^[a&&[b]$", "&", "c"},
                                                {R"(^[\w-.]$)", "-", ","},
                                                {R"(^[^\S\n]$)", "\u3000", "\n"},
                                                {"^{a}$", "{a}", "a"},
                                                {"^[^]$", "\n", ""},
                                                {R"(^\ud83d\ude00\u{41}\x42$)", "😀AB", "AB"},
                                                {R"(^[\u4e00-\u9fa5]+$)", "汉字", "a"},
                                                {R"(\bcat\b)", "猫cat猫", "cats"}}) {
    EXPECT_TRUE(text_fits("pattern", pattern, fitting)) << pattern;
    EXPECT_FALSE(text_fits("pattern", pattern, other)) << pattern;
  }
}

// The others are judged beside Pydantic and Zod, in tests/schemas.
TEST(Schemas, RarerFormatsAreEnforced) {
  struct Case {
    const char *format, *fitting, *other;
  };
  for (const auto& [format, fitting, other] : {Case{"idn-hostname", "例子.中国", "-a.com"},
                                               {"name-email", "Ada <ada@example.com>", "Ada"},
                                               {"uri-reference", "../a#b", "a b"},
                                               {"uri-template", "/users/{id}", "/users/{id"},
                                               {"json-pointer", "/a~0", "/a~"},
                                               {"relative-json-pointer", "1/a", "/a"},
                                               {"ipvanyaddress", "::1", "::1/64"},
                                               {"ipv6network", "2001:db8::/64", "2001:db8::1/64"},
                                               {"base64url", "a-_b", "a+/b"},
                                               {"jwt", "e30.e30.", "e30"},
                                               {"json-string", "[1]", "[1"},
                                               {"regex", "a+", "a++"}}) {
    EXPECT_TRUE(text_fits("format", format, fitting)) << format;
    EXPECT_FALSE(text_fits("format", format, other)) << format;
  }
}

TEST(Schemas, ARecursiveUnionDoesNotTakeExponentialTime) {
  const Schema schema = compiled(R"({"oneOf": [{"type": "integer"},
      {"type": "object", "properties": {"a": {"$ref": "#"}, "op": {"const": "+"}}},
      {"type": "object", "properties": {"a": {"$ref": "#"}, "op": {"const": "*"}}}]})");
  const auto around = [](Json value) {
    for (std::size_t level = 0; level < kMaxJsonDepth; ++level)
      value = {{"a", std::move(value)}, {"op", "*"}};
    return value;
  };
  EXPECT_THAT(schema.check(around(1)), IsEmpty());
  EXPECT_THAT(describe(schema.check(around("1"))), HasSubstr("/a/a: must be an object or an integer"));
}

TEST(Schemas, ACheckThatCannotFinishIsAViolationEvenUnderNot) {
  const Json text = std::string(60, 'a') + "!";
  EXPECT_THAT(describe(compiled(R"({"not": {"pattern": "^(a+)+$"}})").check(text)), HasSubstr("too slow"));

  Json schema = {{"items", {{"$ref", "#/$defs/0"}}}};
  for (int i = 0; i < 100; ++i)
    schema["$defs"][std::to_string(i)]["$ref"] = i == 99 ? "#" : fmt::format("#/$defs/{}", i + 1);
  const Json deep = from_text(std::string(100, '[') + std::string(100, ']'));
  EXPECT_THAT(describe(Schema::compile(schema).value().check(deep)), HasSubstr("nested too deeply"));
}

TEST(Schemas, TheirSizeIsBounded) {
  EXPECT_EQ(refusal({{"allOf", Json(kMaxSubschemas - 1, true)}}), "");
  EXPECT_THAT(refusal({{"allOf", Json(kMaxSubschemas, true)}}), HasSubstr("subschemas"));
  EXPECT_EQ(refusal({{"pattern", std::string(kMaxPatternBytes, 'a')}}), "");
  EXPECT_THAT(refusal({{"pattern", std::string(kMaxPatternBytes + 1, 'a')}}), HasSubstr("longer than"));
}

TEST(Schemas, UndeclaredMembersAreFoundOnlyWhereTheSchemaIsSilent) {
  const Json document =
      from_text(R"({"job": 1, "home": {"town": "Ulm"}, "notes": {"any": 1}, "counts": {"any": 1},
                                      "pets": [{"kind": "cat", "lives": 1, "barks": true}]})");
  EXPECT_THAT(compiled(kOwner).undeclared(document), ElementsAre("/job", "/home/town", "/pets/0/barks"));
  EXPECT_THAT(compiled(R"({"allOf": [{"properties": {"a": {}}}, {"patternProperties": {"^b": {}}}]})")
                  .undeclared(from_text(R"({"a": 1, "bb": 1, "c": 1})")),
              ElementsAre("/c"));
}

TEST(Schemas, DefaultsFillAbsentMembersOfTheAlternativeAtHand) {
  const Json document = from_text(
      R"({"home": {"city": "Ulm"}, "pets": [{"kind": "dog"}, {"kind": "cat"}, {"kind": "cat", "lives": 1}]})");
  EXPECT_EQ(compiled(kOwner).with_defaults(document),
            from_text(R"({"name": "unknown", "home": {"city": "Ulm", "floor": 0},
      "pets": [{"kind": "dog"}, {"kind": "cat", "lives": 9}, {"kind": "cat", "lives": 1}]})"));
  EXPECT_EQ(to_text(compiled(R"({"properties": {"next": {"$ref": "#", "default": {}}}})")
                        .with_defaults(Json::object())),
            R"({"next":{}})");
}

Json any_schema(int depth = 3) {
  Json schema = Json::object();
  for (int left = *rc::gen::element(1, 2, 3); left > 0; --left) {
    const int kind = depth == 0 ? 0 : *rc::gen::element(0, 1, 2, 3);
    const auto one_of = [](auto... names) { return *rc::gen::element<std::string>(names...); };
    if (kind == 0)
      schema.update(
          from_text(one_of(R"({"type": ["string", "array"]})", R"({"type": "object"})", R"({"minimum": 1})",
                           R"({"enum": ["a", 0, []]})", R"({"required": ["a"]})", R"({"uniqueItems": true})",
                           R"({"pattern": "^\\w"})", R"({"items": {"$ref": "#/$defs/it"}})")));
    if (kind == 1)
      schema[one_of("not", "if", "then", "else", "items", "contains", "additionalProperties", "propertyNames",
                    "unevaluatedItems", "unevaluatedProperties")] = any_schema(depth - 1);
    if (kind == 2)
      schema[one_of("allOf", "anyOf", "oneOf", "prefixItems")] =
          Json::array({any_schema(depth - 1), any_schema(depth - 1)});
    if (kind == 3)
      schema[one_of("properties", "patternProperties", "dependentSchemas")]["a"] = any_schema(depth - 1);
  }
  return schema;
}

RC_GTEST_PROP(Schemas, ADocumentFitsASchemaOrItsNegationAndEachViolationIsWorded, ()) {
  const Json definitions = {{"it", any_schema()}};
  const Json reference = {{"$ref", "#/$defs/it"}};
  const Schema schema =
      Schema::compile({{"$defs", definitions}, {"allOf", Json::array({reference})}}).value();
  const Schema negation = Schema::compile({{"$defs", definitions}, {"not", reference}}).value();
  for (int round = 0; round < 5; ++round) {
    const Json document = any_json();
    const auto violations = schema.check(document);
    RC_ASSERT(violations.empty() != negation.check(document).empty());
    for (const auto& [path, message] : violations)
      RC_ASSERT(pointer_steps(path).has_value() && !message.empty());
  }
}

}  // namespace
}  // namespace respool
