#pragma once

#include "events/filter.h"
#include "graph/nodes/variables.h"

namespace respool {

/// Makes a JSON value from a node's variables.
using Expression = std::function<Json(const Lookup&)>;

/// Records a mistake at `key` unless `name` is among `known`, which are each a `noun`.
void check_known(Fields& fields, std::string_view key, std::string_view noun, const std::string& name,
                 const Names& known);

/// The name or names at `key`, each checked likewise.
Names known_names(Fields& fields, std::string_view key, std::string_view noun, const Names& known);

/// Records a mistake at `key` if templates and conditions could not reach a variable called `name`.
void check_variable_name(Fields& fields, std::string_view key, const std::string& name);

/// Reads the parts of a graph file that name variables, and checks that each name will be there. Mistakes go
/// to the Fields.
class ExpressionReader {
 public:
  /// `state` names what the node is given: channels, or the members of a Send.
  explicit ExpressionReader(Names state);

  /// The items of the table `memory`, which may be named from here on.
  MemoryItems memory(Fields& node);
  /// From `namespace`.
  std::vector<Template> labels(Fields& item) const;
  /// From `namespace` and `key`.
  ItemAddress address(Fields& item) const;

  Template text(Fields& fields, std::string_view key) const;
  JsonPath path(Fields& fields, std::string_view key) const;
  Filter filter(Fields& fields, std::string_view key) const;
  /// Any JSON, in which strings are templates and {"$path": "a.b"} is a copy of that variable.
  Expression value(Fields& fields, std::string_view key) const;
  /// An object of such values.
  Expression object(Fields& fields, std::string_view key) const;

 private:
  Template parse(const std::string& source, Fields& fields, std::string_view key) const;
  Expression compile(const Json& value, Fields& fields, std::string_view key) const;
  Expression compile_list(const Json& list, Fields& fields, std::string_view key) const;
  Expression compile_object(const Json& object, Fields& fields, std::string_view key) const;
  void check(const JsonPath& path, Fields& fields, std::string_view key) const;

  Names variables_;
  Names items_;
};

}  // namespace respool
