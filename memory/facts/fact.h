#pragma once

#include <string>
#include <vector>

#include "memory/commands.h"
#include "memory/facts/relations.h"
#include "memory/facts/scope.h"

// A fact is an item of the store, whose key is its id. docs/facts.md shows its value.
namespace respool {

struct Fact {
  std::string id;
  std::string text;  // empty once it is forgotten
  Scope scope;
  Json metadata;  // an object, or null
  std::vector<std::string> categories;
  std::vector<Relation> relations;
  std::string date;             // the day that it is about
  std::string expiration_date;  // the last day on which it is found
  bool is_immutable = false;

  // Of a message that was stored as it was said.
  std::string role;
  std::string speaker;
  std::string conversation;

  /// ISO times that stand in for the item's own, as those of an old conversation or an import do.
  std::string given_created_at;
  std::string given_updated_at;

  std::uint64_t version = 0;  // of the item; 0 if it is not stored
  Origin origin;
};

/// Takes any value, since the store's own routes can write there too.
Fact fact_of(std::string id, const Json& value);
Fact fact_of(const Item& item);

/// The write that stores `fact`, or forgets it, if its item is still at its version.
ItemChange change_for(const Fact& fact);

/// Adds the members of `more` to the metadata. A null removes one.
void add_metadata(Fact& fact, const Json& more);

/// Of the exact bytes, as ids need.
std::string short_hash(std::string_view text);
/// Equal for texts that differ only in case, in spacing and in a final full stop.
std::string text_hash(std::string_view text);
/// Members of a stored value, found without parsing it: the hash of its text, and its `given_updated_at`.
std::string_view stored_hash(std::string_view value);
std::string_view stored_time(std::string_view value);
std::string trimmed(std::string_view text);

/// Refuses a text that is blank or past its limit, and metadata that is past its own.
void check_fact_text(Fields& fields, std::string_view key, std::string_view text);
Json read_fact_metadata(Fields& fields);

/// Finds a fact by its id alone.
std::string id_tag(std::string_view id);
/// With a name after it, finds the facts in `ns` that relate that entity.
std::string entity_tag_prefix(const Labels& ns);

/// A fact as every door shows it.
Json memory_json(const Item& item);
/// The same, given the times of its item, less its origin and whatever is empty.
Json brief_memory_json(const Fact& fact, std::string_view created_at, std::string_view updated_at);

}  // namespace respool
