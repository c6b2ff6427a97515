#include "graph/nodes/variables.h"

#include <fmt/format.h>

namespace respool {
namespace {

LazyJson find_variable(std::string_view name, const State& state, const Runtime& runtime) {
  if (name == "config") return LazyJson::borrowed(runtime.config());
  if (name == "context")
    return runtime.context().is_null() ? LazyJson() : LazyJson::borrowed(runtime.context());
  if (name == "remaining_steps") return LazyJson::owned(runtime.remaining_steps());
  if (name == "thread_id") return LazyJson::owned(runtime.thread_id().text);
  if (name == "user_id") return runtime.user_id().empty() ? LazyJson() : LazyJson::owned(runtime.user_id());
  const auto channel = state.channels().find(name);
  return channel == state.channels().end() ? LazyJson() : LazyJson::of(channel->second);
}

}  // namespace

std::string render_filled(const Template& label, const Lookup& lookup) {
  const auto blank = label.first_blank(lookup);
  if (!blank) return label.render(lookup);
  const std::string& name = blank->text();
  throw NodeError({Code::invalid_argument,
                   fmt::format("its memory is kept by \"{}\", which this run lacks{}", name,
                               name == "user_id" ? "; set configurable.user_id in the run's config" : "")});
}

ItemKey ItemAddress::resolve(const Lookup& lookup) const {
  ItemKey item;
  for (const Template& label : ns) item.ns.push_back(render_filled(label, lookup));
  item.key = render_filled(key, lookup);
  return item;
}

const Names& runtime_variables() {
  static const Names names = {"config", "context", "memory", "remaining_steps", "thread_id", "user_id"};
  return names;
}

Lookup variables_of(const State& state, Runtime& runtime, const MemoryItems& items) {
  Lookup without_memory = [&](std::string_view name) { return find_variable(name, state, runtime); };
  if (items.empty()) return without_memory;
  Json values;
  for (const auto& [name, address] : items) {
    ItemKey item = address.resolve(without_memory);
    values[name] = runtime.get_item(std::move(item.ns), std::move(item.key));
  }
  return [without_memory, memory = LazyJson::owned(std::move(values))](std::string_view name) {
    return name == "memory" ? memory : without_memory(name);
  };
}

}  // namespace respool
