#pragma once

#include <string>
#include <vector>

#include "memory/jobs/absent.h"
#include "memory/json/schema.h"

namespace respool {

/// What one write did to a document. Here and below, kAbsent stands for no document.
struct DocumentEdit {
  Json before;
  Json after;
};
using DocumentEdits = std::vector<DocumentEdit>;

struct Remainder {
  Json document;
  std::vector<std::string> left_out;  // JSON Pointers; the empty one is the whole document
};

/// `current` with those of the changes in `proposed` that touch nothing which `later` set or removed. Objects
/// are compared by member, and lists by element wherever it stands. If those changes alone would not fit
/// `schema`, as `proposed` must, more are left out, a top-level field at a time.
Remainder give_way(const DocumentEdits& later, const Json& current, const Json& proposed,
                   const Schema& schema);

}  // namespace respool
