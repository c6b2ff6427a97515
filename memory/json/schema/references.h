#pragma once

#include <map>
#include <string>
#include <string_view>

#include "events/json.h"

namespace respool {

/// Finds what a `$ref` names among the parts of one schema. A base is the URI that `$id` gives the part in
/// which a keyword stands. The schema must outlive this, and a base is valid as long as this is.
class SchemaReferences {
 public:
  struct Target {
    const Json* schema = nullptr;
    std::string_view base;
  };

  /// Names the whole schema, and gives the base of a schema that has no `$id`.
  std::string_view add_root(const Json& schema);

  /// Names `schema` by its `$id`, and gives the base within it.
  Result<std::string_view> add_id(std::string_view base, std::string_view id, const Json& schema);

  void add_anchor(std::string_view base, std::string_view anchor, const Json& schema);

  /// Fails for anything outside the schema.
  Result<Target> find(std::string_view base, std::string_view reference) const;

 private:
  std::map<std::string, const Json*, std::less<>> named_;  // by URI, with "#anchor" if it has one
};

}  // namespace respool
