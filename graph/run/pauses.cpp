#include "graph/run/pauses.h"

#include <algorithm>

#include "graph/superstep.h"

namespace respool {
namespace {

bool names(const Names& list, const std::string& node) {
  return node != kStart &&
         std::ranges::any_of(list, [&](const std::string& name) { return name == node || name == "*"; });
}

}  // namespace

bool pauses_at(const Graph& graph, const Checkpoint& checkpoint, const RunSpec& run) {
  const CheckpointHeader& header = checkpoint.header;
  if (header.run != run.id || header.source != Source::loop) return false;
  const bool is_root = header.at.ns.empty();
  const Names& before = is_root && run.interrupt_before ? *run.interrupt_before : graph.interrupt_before;
  const Names& after = is_root && run.interrupt_after ? *run.interrupt_after : graph.interrupt_after;
  return std::ranges::any_of(header.last_nodes,
                             [&](const std::string& node) { return names(after, node); }) ||
         (header.step < header.stop &&
          std::ranges::any_of(header.next, [&](const Task& task) { return names(before, task.node); }));
}

std::int64_t last_step_of(const Checkpoint& checkpoint, const RunSpec& run) {
  return checkpoint.header.run == run.id ? checkpoint.header.stop
                                         : last_step_from(&checkpoint, run.recursion_limit);
}

}  // namespace respool
