#pragma once

#include <string>
#include <string_view>

#include "events/json.h"
#include "memory/json/schema/rule.h"

namespace respool {

/// Compiles what a keyword holds. The arguments are parts of the schema being compiled.
class SubschemaReader {
 public:
  virtual Result<SchemaRule::Link> rule_of(const Json& schema) = 0;
  virtual Result<TextPattern> pattern_of(const std::string& source) = 0;

 protected:
  ~SubschemaReader() = default;
};

struct KeywordUse {
  const Json& value;
  const Json& schema;  // which has the keyword
  SchemaRule& rule;    // of that schema
  SubschemaReader& reader;
};

/// Puts a keyword into its rule. An error continues a sentence that starts with the keyword's name.
Result<> read_keyword(std::string_view name, const KeywordUse& use);

/// Whether the keyword only describes, names or holds definitions.
bool asserts_nothing(std::string_view name);

}  // namespace respool
