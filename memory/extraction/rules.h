#pragma once

#include <memory>
#include <string>
#include <vector>

#include "events/fields.h"
#include "memory/json/schema.h"

namespace respool {

/// A kind of document, which the model is offered as a tool.
struct DocumentType {
  std::string name;
  std::string tool;  // the name, in the few characters that model services take
  std::string description;
  Json parameters;
  Schema schema;
};

/// What becomes of an existing document whose schema is none of the extractor's.
enum class UnknownSchema : std::uint8_t { refuse, ignore, show };
BOOST_DESCRIBE_ENUM(UnknownSchema, refuse, ignore, show)

/// What an extractor asks of a model, and what it lets the model do.
struct ExtractorRules {
  std::vector<DocumentType> types;
  /// While no document exists: "auto" lets the model make none, "any" wants one, a name wants one of that
  /// type.
  std::string tool_choice = "auto";
  bool inserts = false;  // beside documents that exist
  bool updates = true;
  bool deletes = false;
  bool is_single = false;    // there is one document at most, and every call is about it
  bool may_decline = false;  // by a call of its own, since silence may come from a service that ignores tools
  UnknownSchema unknown_schema = UnknownSchema::refuse;
  std::size_t max_attempts = 3;  // calls of the model, the first included
  std::string instructions;
  std::string model;
  Json parameters;  // further fields of each request

  /// By its name or its tool's; null if there is none.
  const DocumentType* type_named(std::string_view name) const;
};

using SharedRules = std::shared_ptr<const ExtractorRules>;

/// Reads `schema`, or the list `schemas`. Each is a JSON Schema, named by its title, or a function's
/// definition. A mistake, such as a keyword that cannot be enforced, goes to the reader's `status`.
std::vector<DocumentType> read_document_types(Fields& fields);

/// Reads those, and what docs/extraction.md lists for every extractor. `rules` comes with its defaults.
void read_rules(Fields& fields, ExtractorRules& rules);

}  // namespace respool
