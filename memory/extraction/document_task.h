#pragma once

#include <array>
#include <map>
#include <span>

#include "events/list.h"
#include "memory/extraction/rules.h"

namespace respool {

/// What a job of the kind `documents` keeps up to date: a profile, which is the one item at `key`, or with
/// no key a collection, which is every item of the namespace that is of one of its schemas.
struct DocumentTask {
  SharedRules rules;
  std::string key;
  std::size_t max_shown = 50;  // of a collection, to the model

  bool is_profile() const { return !key.empty(); }
  /// See JobSpec.
  std::string target() const;
  /// Null if the item is none of this task's documents.
  const DocumentType* type_of(std::string_view item_key, const Json& value) const;
  /// In a collection, the schema's name and digits that depend only on `seed`.
  std::string new_key(const std::string& type, std::string_view seed) const;
};

/// The members that a task may have, besides "key".
inline constexpr auto kDocumentTaskKeys = std::to_array<std::string_view>(
    {"extractor", "schema", "schemas", "instructions", "model", "parameters", "max_attempts", "max_shown",
     "enable_inserts", "enable_updates", "enable_deletes"});

/// A mistake goes to the reader's `status`.
DocumentTask read_document_task(Fields& fields);

/// The same for JSON text. Recent tasks are remembered, so that their schemas are compiled once.
Result<std::shared_ptr<const DocumentTask>> document_task(const std::string& text);

/// `task`, on top of the one in `declared` that its member "extractor" names, if it has that member.
Result<Json> with_declared(const Json& task, const std::map<std::string, Json>& declared);

/// What the user and the assistant said in `messages`, one JSON object a line. Empty if they said nothing.
std::string transcript_of(std::span<const Json> messages);
/// What the user said, to look for documents with.
std::string search_text(std::span<const Json> messages);
/// The messages that set a model the task, with `transcript` as its material.
List material_for(const DocumentTask& task, const std::string& transcript);

}  // namespace respool
