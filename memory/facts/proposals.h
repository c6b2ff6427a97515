#pragma once

#include <string>
#include <vector>

#include "memory/facts/relations.h"

namespace respool {

enum class FactAction : std::uint8_t { add, update, forget };
BOOST_DESCRIBE_ENUM(FactAction, add, update, forget)

/// One change that a model asks for. Nothing in it has been checked.
struct Proposal {
  FactAction action = FactAction::add;
  std::string id;        // of the known fact, as the model wrote it
  std::string old_text;  // of the same, if it quoted that
  std::string text;
  std::string date;
  std::vector<std::string> categories;
  std::vector<Relation> relations;
};

/// Reads a model's answer: calls of a tool or JSON in its text, in our shape or those that Mem0's prompts ask
/// for. An answer that is cut off or has no such shape fails with `extraction_failed`, and is never taken for
/// "no facts".
Result<std::vector<Proposal>> proposals_in(const Json& answer);

}  // namespace respool
