#pragma once

#include "graph/nodes/variables.h"

namespace respool {

struct ExtractNode {
  ItemAddress item;  // its key is a profile's; none for a collection, or if the task names it
  Json task;         // as docs/extraction.md describes it
  std::string channel = "messages";
  bool waits = true;  // until the documents are stored, and fails if the job does
};

/// A node that has a job update a profile or a collection from the messages that are new to it.
NodeFunction extract_node(ExtractNode node);

}  // namespace respool
