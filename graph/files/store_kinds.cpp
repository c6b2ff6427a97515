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

/// `made` is the filter `written` with its variables copied in. The store would read an object among them as
/// a condition, or, if it has a "$path", as another field of the item.
void keep_variables_as_values(const Json& written, Json& made, bool is_condition = true) {
  if (written.contains("$path")) {
    if (made.contains("$path"))
      throw NodeError(
          {Code::invalid_argument, R"(its filter cannot compare with an object that has a "$path")"});
    if (is_condition && made.is_object()) made = Json{{"$eq", made}};
    return;
  }
  if (!is_condition || !written.is_object()) return;
  for (const auto& item : written.items()) {
    const std::string& key = item.key();
    if (key == "$and" || key == "$or") {
      for (std::size_t i = 0; i < item.value().size(); ++i)
        keep_variables_as_values(item.value()[i], made[key][i]);
    } else {
      keep_variables_as_values(item.value(), made[key],
                               !key.starts_with('$') || key == "$not" || key == "$size");
    }
  }
}

Expression read_store_filter(NodeSource& source) {
  Filter::read(source.fields.child("filter"));  // reports an unknown operator at load
  return [written = Json(source.fields.any("filter")),
          filter = source.expressions.object(source.fields, "filter")](const Lookup& variables) {
    Json made = filter(variables);
    keep_variables_as_values(written, made);
    return made;
  };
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
  const Expression filter = read_store_filter(source);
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
