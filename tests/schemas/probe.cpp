// Answers each line of standard input with a line of JSON. {"document", "patch"} gives {"document"} or
// {"error"}.
// {"schema", "documents"} gives {"error"}, or {"violations"} with a text for each document, empty if it fits.

#include <iostream>
#include <string>

#include "memory/json/patch.h"
#include "memory/json/schema.h"

namespace respool {
namespace {

Result<Json> answer_to(const Json& request) {
  if (request.contains("patch")) {
    RESPOOL_TRY(patched, apply_patch(member(request, "document"), member(request, "patch")));
    return Json{{"document", patched}};
  }
  RESPOOL_TRY(schema, Schema::compile(member(request, "schema")));
  Json violations = Json::array();
  for (const Json& document : member(request, "documents"))
    violations.push_back(describe(schema.check(document)));
  return Json{{"violations", violations}};
}

}  // namespace
}  // namespace respool

int main() {
  using respool::Json;
  for (std::string line; std::getline(std::cin, line);) {
    const auto answer = respool::answer_to(respool::from_text(line));
    std::cout << respool::to_text(answer ? *answer : Json{{"error", answer.error().message}}) << '\n';
  }
}
