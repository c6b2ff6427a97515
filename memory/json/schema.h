#pragma once

#include <memory>
#include <string>
#include <vector>

#include "events/json.h"

namespace respool {

struct SchemaRule;

/// One way in which a document does not fit its schema.
struct Violation {
  std::string path;     // a JSON Pointer; empty for the whole document
  std::string message;  // what was expected, such as "must be an integer, not a string"; quotes no value
};

/// The violations on one line: `/age: must be at least 0; /name: is required`.
std::string describe(const std::vector<Violation>& violations);

/// A compiled JSON Schema of draft 2020-12 or 7; docs/schemas.md lists what is enforced.
/// Cheap to copy, and usable from any thread.
class Schema {
 public:
  /// Fails with `invalid_argument`, naming the keyword and its place, if the schema is malformed or has a
  /// keyword, format or pattern that cannot be enforced. References are never fetched.
  static Result<Schema> compile(const Json& schema);

  /// Empty if `document` fits; else up to kMaxViolations. A document that cannot be checked within
  /// kMaxSchemaCheckMilliseconds of CPU time does not fit.
  std::vector<Violation> check(const Json& document) const;

  /// The pointers of members that the schema allows only by saying nothing: it declares `properties` at that
  /// place, but not these, and has no `additionalProperties`.
  std::vector<std::string> undeclared(const Json& document) const;

  /// Gives each absent member its `default`, if it has one that fits its own schema. An absent object is not
  /// made for the sake of its members, and defaults stop once they have added kMaxBodyBytes.
  Json with_defaults(Json document) const;

 private:
  explicit Schema(std::shared_ptr<const SchemaRule> root) : root_(std::move(root)) {}

  std::shared_ptr<const SchemaRule> root_;
};

}  // namespace respool
