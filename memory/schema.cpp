#include "memory/schema.h"

#include <fmt/format.h>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "events/limits.h"

namespace respool {
namespace {

/// Makes each pattern refuse a text that is too long for it, before it is tried.
void guard_patterns(Json& schema) {
  if (!schema.is_structured()) return;
  for (const auto& item : schema.items()) {
    if (item.key() != "const" && item.key() != "enum") guard_patterns(item.value());
  }
  const Json is_short = {{"maxLength", kMaxPatternedLength}};
  if (member(schema, "pattern").is_string()) {
    schema["allOf"].push_back(
        {{"if", is_short}, {"then", {{"pattern", schema["pattern"]}}}, {"else", is_short}});
    schema.erase("pattern");
  }
}

bool has_long_key(const Json& value) {
  if (!value.is_structured()) return false;
  for (const auto& item : value.items()) {
    if (item.key().size() > kMaxPatternedLength || has_long_key(item.value())) return true;
  }
  return false;
}

}  // namespace

Result<> validate(const Json& document, const Json& schema) try {
  using Adapter = valijson::adapters::NlohmannJsonAdapter;
  if (has_long_key(document))
    return fail(Code::invalid_argument, "<root>: a key is too long to match against patterns");
  Json guarded = schema;
  guard_patterns(guarded);
  valijson::Schema compiled;
  valijson::SchemaParser().populateSchema(Adapter(guarded), compiled);
  valijson::ValidationResults results;
  if (valijson::Validator().validate(compiled, Adapter(document), &results)) return {};
  valijson::ValidationResults::Error first;
  results.popError(first);
  return fail(Code::invalid_argument, fmt::format("{}: {}", fmt::join(first.context, ""), first.description));
} catch (const std::exception& error) {
  return fail(Code::invalid_argument, fmt::format("the schema cannot be used: {}", error.what()));
}

}  // namespace respool
