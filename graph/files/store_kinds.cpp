#include "graph/files/store_kinds.h"

#include <fmt/format.h>

#include "events/limits.h"

namespace respool {
namespace {

constexpr double kShortestTtlMinutes = 0.001;

/// A search with no query lists the newest items, which would hide a missing variable.
std::string render_query(const Template& query, const Lookup& variables) {
  const auto blank = query.first_blank(variables);
  if (!blank) return query.render(variables);
  throw NodeError(
      {Code::invalid_argument, fmt::format("its query needs \"{}\", which this run lacks", blank->text())});
}

/// All of a put that does not depend on the run.
PutItem read_put_options(Fields& fields) {
  PutItem put;
  if (fields.has("ttl"))
    put.ttl = from_seconds(60 * fields.number("ttl", 1, kShortestTtlMinutes, kMaxDelaySeconds / 60));
  const Json& index = fields.any("index");
  if (index == false) put.indexing.fields.emplace();
  if (!index.is_null() && !index.is_boolean()) put.indexing.fields = fields.texts("index");
  return put;
}

NodeBody read_store_delete(NodeSource& source) {
  if (source.fields.has("value")) source.fields.refuse("value", "cannot go with delete = true");
  return [item = source.expressions.address(source.fields)](const State& state, Runtime& runtime) {
    runtime.store(PutItem{.at = item.resolve(variables_of(state, runtime))});
    return Command();
  };
}

}  // namespace

NodeBody read_store_read(NodeSource& source) {
  const ItemAddress item = source.expressions.address(source.fields);
  const Sink channel = read_channel(source, "", {Reducer::last_value, Reducer::ephemeral, Reducer::append});
  return [=](const State& state, Runtime& runtime) {
    ItemKey at = item.resolve(variables_of(state, runtime));
    return channel.take(runtime.get_item(std::move(at.ns), std::move(at.key)));
  };
}

NodeBody read_store_search(NodeSource& source) {
  Fields& fields = source.fields;
  const ItemAddress prefix{.ns = source.expressions.labels(fields)};
  const Template query = source.expressions.text(fields, "query");
  Filter::read(fields.child("filter"));  // reports an unknown operator at load
  const Expression filter = source.expressions.object(fields, "filter");
  const std::size_t limit = fields.integer("limit", 10, 1, kMaxPageSize);
  const Sink channel = read_channel(source, "", {Reducer::last_value, Reducer::ephemeral, Reducer::append});
  return [=](const State& state, Runtime& runtime) {
    const Lookup variables = variables_of(state, runtime);
    Json found = runtime.store(SearchItems{.prefix = prefix.resolve(variables).ns,
                                           .query = render_query(query, variables),
                                           .filter = filter(variables),
                                           .limit = limit});
    auto& items = found["items"].get_ref<Json::array_t&>();
    // The store fills a page with items that do not match, which a prompt has no use for.
    if (!query.empty()) std::erase_if(items, [](const Json& item) { return !item.contains("score"); });
    Command command;
    command.update[channel.name] = std::move(items);
    return command;
  };
}

NodeBody read_store_write(NodeSource& source) {
  Fields& fields = source.fields;
  if (fields.flag("delete")) return read_store_delete(source);
  const MemoryItems memory = source.expressions.memory(fields);
  const bool has_key = fields.has("key");
  const ItemAddress item =
      has_key ? source.expressions.address(fields) : ItemAddress{.ns = source.expressions.labels(fields)};
  if (fields.object("value").is_null()) fields.refuse("value", "is required, unless delete = true");
  const Expression value = source.expressions.value(fields, "value");
  const PutItem options = read_put_options(fields);
  return [=](const State& state, Runtime& runtime) {
    const Lookup variables = variables_of(state, runtime, memory);
    PutItem put = options;
    put.at = item.resolve(variables);
    if (!has_key) put.at.key = runtime.new_id();
    put.value = value(variables);
    // The store would take null as a deletion.
    if (!put.value.is_object()) {
      throw NodeError({Code::invalid_argument,
                       fmt::format("its value must be an object, but is {}", put.value.type_name())});
    }
    runtime.store(std::move(put));
    return Command();
  };
}

}  // namespace respool
