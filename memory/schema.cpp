#include "memory/schema.h"

#include <fmt/format.h>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

namespace respool {

Result<> validate(const Json& document, const Json& schema) try {
  using Adapter = valijson::adapters::NlohmannJsonAdapter;
  valijson::Schema compiled;
  valijson::SchemaParser().populateSchema(Adapter(schema), compiled);
  valijson::ValidationResults results;
  if (valijson::Validator().validate(compiled, Adapter(document), &results)) return {};
  valijson::ValidationResults::Error first;
  results.popError(first);
  return fail(Code::invalid_argument, fmt::format("{}: {}", fmt::join(first.context, ""), first.description));
} catch (const std::exception& error) {
  return fail(Code::invalid_argument, fmt::format("the schema cannot be used: {}", error.what()));
}

}  // namespace respool
