#include "memory/json/schema.h"

#include <fmt/format.h>

#include "memory/json/schema/checker.h"
#include "memory/json/schema/compiler.h"
#include "memory/json/schema/members.h"

namespace respool {

std::string describe(const std::vector<Violation>& violations) {
  std::string text;
  for (const auto& [path, message] : violations)
    text += fmt::format("{}{}: {}", text.empty() ? "" : "; ", path.empty() ? "the document" : path, message);
  return text;
}

Result<Schema> Schema::compile(const Json& schema) {
  RESPOOL_TRY(root, compile_rules(schema));
  return Schema(std::move(root));
}

std::vector<Violation> Schema::check(const Json& document) const {
  return SchemaChecker().violations(*root_, document);
}

std::vector<std::string> Schema::undeclared(const Json& document) const {
  return undeclared_members(*root_, document);
}

Json Schema::with_defaults(Json document) const {
  fill_defaults(*root_, document);
  return document;
}

}  // namespace respool
