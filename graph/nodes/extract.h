#pragma once

#include "graph/nodes/variables.h"

namespace respool {

struct ExtractNode {
  ItemAddress item;
  Json schema;  // a JSON Schema with a "title"
  std::string channel = "messages";
  std::string model;  // empty for the default
};

/// A node that updates a document in long-term memory, and ends once it is stored. It hands over this turn
/// only, from the last human message on: earlier turns are in the document already, and storing them with
/// every job would grow with the square of the conversation.
NodeFunction extract_node(ExtractNode node);

}  // namespace respool
