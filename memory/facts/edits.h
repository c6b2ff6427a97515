#pragma once

#include "memory/facts/fact.h"

// Changes to facts that no model has a say in.
namespace respool {

/// What is left out stays as it is.
struct FactEdit {
  std::string id;
  bool forgets = false;
  std::optional<std::string> text;
  Json metadata;  // added to what is there
  std::optional<Time> timestamp;
  std::optional<std::string> expiration_date;  // empty for never
  std::optional<std::uint64_t> if_version;     // of its item
};

std::optional<std::uint64_t> read_if_version(Fields& fields);
/// Reads text, metadata, timestamp and expiration_date, of which there must be one, and if_version.
FactEdit read_edit(Fields& fields, std::string id);
/// Refuses to change an immutable fact, which can only be forgotten, and one that is not at `if_version`.
Result<> apply_edit(Fact& fact, const FactEdit& edit);

/// Memories from elsewhere, with their own ids and times.
struct ImportedFacts {
  std::vector<Fact> current;
  std::vector<Fact> superseded;  // which go straight into history
  std::size_t unowned_relations = 0;
};

/// Reads what Mem0's get_all returns: a list of memories, or an object with them as "results" or "memories".
/// Its "relations" become facts of their own, if all of the memories have one owner.
Result<ImportedFacts> read_imported(const Json& given);

}  // namespace respool
