#pragma once

#include <map>

#include "graph/nodes/template.h"
#include "graph/runtime.h"

// What templates and conditions can name.
namespace respool {

/// Renders what a memory is kept by. Throws if a variable is blank.
std::string render_filled(const Template& label, const Lookup& lookup);

/// Where an item of long-term memory is, such as ["memory", "{{user_id}}"] and "user_memory".
struct ItemAddress {
  std::vector<Template> ns;
  Template key;

  /// Throws if a variable is blank, or all who lack that value would share one item.
  ItemKey resolve(const Lookup& lookup) const;
};

/// Items to read, by the name that each gets under `memory`.
using MemoryItems = std::map<std::string, ItemAddress>;

/// config, context, memory, remaining_steps, thread_id and user_id. They hide channels of the same names.
const Names& runtime_variables();

/// Finds those and the channels of `state`. Reads `items` through the runtime at once, and channels only when
/// they are asked for. `state` and `runtime` must outlive the result.
Lookup variables_of(const State& state, Runtime& runtime, const MemoryItems& items = {});

}  // namespace respool
