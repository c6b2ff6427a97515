#include "memory/json/schema/keywords.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include <fmt/format.h>

#include "memory/json/values.h"

namespace respool {
namespace {

using KeywordReader = Result<> (*)(const KeywordUse&);

Result<> must_be(bool is_so, std::string_view expected) {
  if (is_so) return {};
  return fail(Code::invalid_argument, fmt::format("must be {}", expected));
}

bool is_array_of_text(const Json& value) {
  return value.is_array() && std::ranges::all_of(value, [](const Json& item) { return item.is_string(); });
}

const Json::object_t& members_in(const KeywordUse& use) { return use.value.get_ref<const Json::object_t&>(); }

// Any value

Result<> read_text(const KeywordUse& use) { return must_be(use.value.is_string(), "a string"); }

Result<> read_draft(const KeywordUse& use) {
  const std::string_view uri = text_member(use.schema, "$schema");
  const auto names = [&](std::string_view draft) { return uri.find(draft) != std::string_view::npos; };
  return must_be(
      names("//json-schema.org/draft/2020-12/schema") || names("//json-schema.org/draft-07/schema"),
      "the URI of draft 2020-12 or draft 7");
}

Result<> add_type(const Json& name, SchemaRule& rule) {
  using enum SchemaRule::Kind;
  static const std::unordered_map<std::string_view, unsigned> kinds = {
      {"null", kNull},     {"boolean", kBoolean}, {"integer", kInteger}, {"number", kInteger | kFraction},
      {"string", kString}, {"array", kArray},     {"object", kObject}};
  const auto found = name.is_string() ? kinds.find(name.get_ref<const std::string&>()) : kinds.end();
  RESPOOL_CHECK(
      must_be(found != kinds.end(), "null, boolean, integer, number, string, array or object, as a string"));
  rule.kinds |= found->second;
  return {};
}

Result<> read_type(const KeywordUse& use) {
  use.rule.kinds =
      member(use.schema, "nullable") == true ? SchemaRule::kNull : 0;  // as OpenAPI 3.0 writes it
  if (!use.value.is_array()) return add_type(use.value, use.rule);
  for (const Json& name : use.value) RESPOOL_CHECK(add_type(name, use.rule));
  return {};
}

/// With both `const` and `enum`, a value must be in both.
Result<> limit_choices(SchemaRule& rule, std::vector<Json> choices) {
  const auto before = [](const Json& a, const Json& b) { return compare_values(a, b) < 0; };
  std::ranges::sort(choices, before);
  if (rule.choices)
    std::erase_if(choices, [&](const Json& choice) {
      return !std::ranges::binary_search(*rule.choices, choice, before);
    });
  rule.choices = std::move(choices);
  return {};
}

Result<> read_const(const KeywordUse& use) {
  return limit_choices(use.rule, std::vector<Json>(1, use.value));
}

Result<> read_enum(const KeywordUse& use) {
  RESPOOL_CHECK(must_be(use.value.is_array(), "an array"));
  return limit_choices(use.rule, use.value.get_ref<const Json::array_t&>());
}

Result<> read_default(const KeywordUse& use) {
  use.rule.default_value.emplace(use.value);
  return {};
}

template <SchemaRule::Link SchemaRule::* Field>
Result<> read_rule(const KeywordUse& use) {
  return use.reader.rule_of(use.value).map([&](SchemaRule::Link rule) { use.rule.*Field = rule; });
}

template <SchemaRule::Links SchemaRule::* Field>
Result<> read_rules(const KeywordUse& use) {
  const bool may_be_empty = Field == &SchemaRule::prefix_items;  // Zod's empty tuple
  RESPOOL_CHECK(must_be(use.value.is_array() && (may_be_empty || !use.value.empty()),
                        "an array of one or more schemas"));
  for (const Json& schema : use.value) {
    RESPOOL_TRY(rule, use.reader.rule_of(schema));
    (use.rule.*Field).push_back(rule);
  }
  return {};
}

Result<> read_definitions(const KeywordUse& use) {
  RESPOOL_CHECK(must_be(use.value.is_object(), "an object of schemas"));
  for (const Json& schema : use.value) RESPOOL_CHECK(use.reader.rule_of(schema));
  return {};
}

template <SchemaRule::CountRange SchemaRule::* Range, std::size_t SchemaRule::CountRange::* End>
Result<> read_count(const KeywordUse& use) {
  RESPOOL_CHECK(
      must_be(is_whole_number(use.value) && compare_values(use.value, 0) >= 0, "an integer of 0 or more"));
  (use.rule.*Range).*End = compare_values(use.value, SIZE_MAX) < 0 ? use.value.get<std::size_t>() : SIZE_MAX;
  return {};
}

template <SchemaRule::CountRange SchemaRule::* Range>
constexpr KeywordReader kReadLeast = read_count<Range, &SchemaRule::CountRange::least>;
template <SchemaRule::CountRange SchemaRule::* Range>
constexpr KeywordReader kReadMost = read_count<Range, &SchemaRule::CountRange::most>;

// Numbers and strings

template <Json SchemaRule::* Field>
Result<> read_bound(const KeywordUse& use) {
  use.rule.*Field = use.value;
  return must_be(is_numeric(use.value), "a number");
}

Result<> read_multiple_of(const KeywordUse& use) {
  use.rule.multiple_of = use.value;
  return must_be(use.value.is_number() && compare_values(use.value, 0) > 0,
                 "a number above 0 that fits 64 bits");
}

Result<> read_pattern(const KeywordUse& use) {
  RESPOOL_CHECK(read_text(use));
  RESPOOL_TRY(pattern, use.reader.pattern_of(use.value.get_ref<const std::string&>()));
  use.rule.pattern = std::move(pattern);
  return {};
}

Result<> read_format(const KeywordUse& use) {
  const std::string_view name = text_member(use.schema, "format");
  use.rule.format = find_format(name);
  const bool has_pattern = use.schema.contains("pattern") || use.schema.contains("allOf");
  if (use.rule.format || (has_pattern && is_format_defined_by_pattern(name))) return {};
  return fail(Code::invalid_argument,
              fmt::format(R"(cannot be enforced for {}; use a "pattern" instead)", in_brief(use.value)));
}

// Arrays

/// Draft 7 writes a tuple as an array of `items`, and what follows it as `additionalItems`.
Result<> read_items(const KeywordUse& use) {
  if (!use.value.is_array()) return read_rule<&SchemaRule::items>(use);
  RESPOOL_CHECK(must_be(!use.schema.contains("prefixItems"), R"(one schema beside "prefixItems")"));
  return read_rules<&SchemaRule::prefix_items>(use);
}

Result<> read_additional_items(const KeywordUse& use) {
  RESPOOL_TRY(rule, use.reader.rule_of(use.value));
  if (member(use.schema, "items").is_array()) use.rule.items = rule;
  return must_be(!use.schema.contains("prefixItems"), R"(written "items" beside "prefixItems")");
}

Result<> read_unique_items(const KeywordUse& use) {
  use.rule.has_unique_items = use.value == true;
  return must_be(use.value.is_boolean(), "true or false");
}

// Objects

Result<> read_properties(const KeywordUse& use) {
  RESPOOL_CHECK(must_be(use.value.is_object(), "an object of schemas"));
  for (const auto& [name, schema] : members_in(use)) {
    RESPOOL_TRY(rule, use.reader.rule_of(schema));
    use.rule.properties.emplace_hint(use.rule.properties.end(), name, rule);
  }
  return {};
}

Result<> read_pattern_properties(const KeywordUse& use) {
  RESPOOL_CHECK(must_be(use.value.is_object(), "an object of schemas"));
  for (const auto& [source, schema] : members_in(use)) {
    RESPOOL_TRY(pattern, use.reader.pattern_of(source));
    RESPOOL_TRY(rule, use.reader.rule_of(schema));
    use.rule.pattern_properties.emplace_back(std::move(pattern), rule);
  }
  return {};
}

Result<> read_required(const KeywordUse& use) {
  RESPOOL_CHECK(must_be(is_array_of_text(use.value), "an array of names"));
  for (const Json& name : use.value) use.rule.required.push_back(name.get<std::string>());
  return {};
}

/// The union beside it tells the alternatives apart. Pydantic also demands the tag, even one with a default.
Result<> read_discriminator(const KeywordUse& use) {
  use.rule.required.emplace_back(text_member(use.value, "propertyName"));
  return must_be(member(use.value, "propertyName").is_string(), R"(an object with a "propertyName")");
}

/// Reads `dependentRequired`, `dependentSchemas` and draft 7's `dependencies`, which mixes the two.
Result<> read_dependencies(const KeywordUse& use) {
  RESPOOL_CHECK(must_be(use.value.is_object(), "an object"));
  for (const auto& [name, needed] : members_in(use)) {
    if (is_array_of_text(needed)) {
      for (const Json& other : needed)
        use.rule.dependent_required.emplace_back(name, other.get<std::string>());
    } else {
      RESPOOL_TRY(rule, use.reader.rule_of(needed));
      use.rule.dependent_rules.emplace_back(name, rule);
    }
  }
  return {};
}

const std::unordered_map<std::string_view, KeywordReader>& keyword_readers() {
  using R = SchemaRule;
  static const std::unordered_map<std::string_view, KeywordReader> readers = {
      {"$schema", read_draft},
      {"$ref", read_text},
      {"$defs", read_definitions},
      {"definitions", read_definitions},
      {"type", read_type},
      {"const", read_const},
      {"enum", read_enum},
      {"default", read_default},
      {"allOf", read_rules<&R::all_of>},
      {"anyOf", read_rules<&R::any_of>},
      {"oneOf", read_rules<&R::one_of>},
      {"not", read_rule<&R::negated>},
      {"if", read_rule<&R::condition>},
      {"then", read_rule<&R::then>},
      {"else", read_rule<&R::otherwise>},
      {"minimum", read_bound<&R::minimum>},
      {"maximum", read_bound<&R::maximum>},
      {"exclusiveMinimum", read_bound<&R::exclusive_minimum>},
      {"exclusiveMaximum", read_bound<&R::exclusive_maximum>},
      {"multipleOf", read_multiple_of},
      {"minLength", kReadLeast<&R::length>},
      {"maxLength", kReadMost<&R::length>},
      {"pattern", read_pattern},
      {"format", read_format},
      {"minItems", kReadLeast<&R::item_count>},
      {"maxItems", kReadMost<&R::item_count>},
      {"prefixItems", read_rules<&R::prefix_items>},
      {"items", read_items},
      {"additionalItems", read_additional_items},
      {"unevaluatedItems", read_rule<&R::unevaluated_items>},
      {"contains", read_rule<&R::contains>},
      {"minContains", kReadLeast<&R::contained_count>},
      {"maxContains", kReadMost<&R::contained_count>},
      {"uniqueItems", read_unique_items},
      {"minProperties", kReadLeast<&R::property_count>},
      {"maxProperties", kReadMost<&R::property_count>},
      {"properties", read_properties},
      {"patternProperties", read_pattern_properties},
      {"additionalProperties", read_rule<&R::additional_properties>},
      {"unevaluatedProperties", read_rule<&R::unevaluated_properties>},
      {"propertyNames", read_rule<&R::property_names>},
      {"required", read_required},
      {"discriminator", read_discriminator},
      {"dependentRequired", read_dependencies},
      {"dependentSchemas", read_dependencies},
      {"dependencies", read_dependencies},
  };
  return readers;
}

}  // namespace

Result<> read_keyword(std::string_view name, const KeywordUse& use) {
  if (const auto reader = keyword_readers().find(name); reader != keyword_readers().end())
    return reader->second(use);
  if (asserts_nothing(name)) return {};
  const std::string_view advice =
      name.starts_with('$') ? "" : R"(; if it is only a note, start its name with "x-")";
  return fail(Code::invalid_argument, fmt::format("is not a keyword that can be enforced{}", advice));
}

bool asserts_nothing(std::string_view name) {
  static const std::unordered_set<std::string_view> names = {"$anchor",
                                                             "$comment",
                                                             "$defs",
                                                             "$dynamicAnchor",
                                                             "$id",
                                                             "$schema",
                                                             "contentEncoding",
                                                             "contentMediaType",
                                                             "contentSchema",
                                                             "default",
                                                             "definitions",
                                                             "deprecated",
                                                             "description",
                                                             "enumNames",
                                                             "errorMessage",
                                                             "example",
                                                             "examples",
                                                             "externalDocs",
                                                             "id",
                                                             "markdownDescription",
                                                             "nullable",
                                                             "propertyOrdering",
                                                             "readOnly",
                                                             "title",
                                                             "writeOnly"};
  return names.contains(name) || name.starts_with("x-");
}

}  // namespace respool
