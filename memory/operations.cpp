#include "memory/operations.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "events/floats.h"
#include "events/limits.h"

namespace respool {
namespace {

std::size_t read_size(Fields& fields, std::string_view key, std::size_t fallback, std::size_t max) {
  return fields.integer(key, static_cast<std::int64_t>(fallback), 0, static_cast<std::int64_t>(max));
}

template <class Query>
void read_page(Fields& fields, Query& query) {
  query.limit = read_size(fields, "limit", query.limit, kMaxPageSize);
  if constexpr (requires { query.offset; }) query.offset = read_size(fields, "offset", 0, INT32_MAX);
}

std::optional<std::uint64_t> read_version(Fields& fields, std::string_view key) {
  return fields.has(key) ? std::optional(read_size(fields, key, 0, INT64_MAX)) : std::nullopt;
}

/// A JSON pointer, or the name of a member at the top.
Json::json_pointer read_pointer(Fields& fields, std::string_view key) try {
  const std::string text = fields.required_text(key);
  return text.starts_with('/') ? Json::json_pointer(text) : Json::json_pointer() / text;
} catch (const Json::exception&) {
  fields.refuse(key, "must be a field's name, or a JSON pointer such as /address/city");
  return Json::json_pointer();
}

std::vector<float> read_vector(Fields& fields, std::string_view key, const Json& given) {
  std::vector<float> vector = floats_in(given);
  const bool is_finite = std::ranges::all_of(vector, [](float x) { return std::isfinite(x); });
  if (vector.size() <= kMaxVectorDimensions && is_finite &&
      std::ranges::any_of(vector, [](float x) { return x != 0; }))
    return vector;
  fields.refuse(key,
                fmt::format("must be a list of 1 to {} finite numbers, not all zero", kMaxVectorDimensions));
  return {};
}

/// An item's one "vector", or its "vectors".
void read_vectors(Fields& fields, Indexing& indexing) {
  const auto add = [&](std::string_view key, const Json& given) {
    const std::vector<float> vector = read_vector(fields, key, given);
    indexing.vector.append(reinterpret_cast<const char*>(vector.data()), vector.size() * sizeof(float));
    return vector.size();
  };
  if (fields.has("vector")) add("vector", fields.any("vector"));
  const Json& several = fields.any("vectors");
  if (several.is_null()) return;
  if (fields.has("vector") || !several.is_array() || several.empty() || several.size() > kMaxVectorsPerItem) {
    return fields.refuse("vectors", fmt::format(R"(must be a list of 1 to {} vectors, in place of "vector")",
                                                kMaxVectorsPerItem));
  }
  indexing.vector_count = static_cast<std::uint32_t>(several.size());
  std::set<std::size_t> lengths;
  for (const Json& given : several) lengths.insert(add("vectors", given));
  if (lengths.size() > 1) fields.refuse("vectors", "must all have one length");
}

Indexing read_indexing(Fields& fields) {
  Indexing indexing;
  const Json& index = fields.any("index");
  if (index == false) indexing.fields.emplace();
  if (!index.is_null() && !index.is_boolean()) indexing.fields = fields.texts("index");
  if (fields.has("turn")) {
    Fields turn = fields.child("turn");
    indexing.turn = {turn.text("conversation"), turn.text("speaker"), turn.text("date")};
    turn.refuse_unknown();
  }
  read_vectors(fields, indexing);
  indexing.vector_model = fields.text("vector_model");
  return indexing;
}

template <class Operation>
StoreOperation read_as(Fields& fields) {
  Operation operation;
  read_operation(fields, operation);
  return operation;
}

}  // namespace

std::optional<Time> read_time(Fields& fields, std::string_view key) {
  if (!fields.has(key)) return std::nullopt;
  const auto time = parse_time(fields.text(key));
  if (!time) fields.refuse(key, time.error().message);
  return time.value_or(Time());
}

ItemKey read_place(Fields& fields) { return {fields.texts("namespace"), fields.required_text("key")}; }

void read_operation(Fields& fields, GetItem& query) {
  query = {read_place(fields), read_time(fields, "as_of"), fields.flag("refresh_ttl", true)};
}

void read_operation(Fields& fields, PutItem& put) {
  put = read_deletion(fields);
  put.value = fields.object("value");
  if (put.value.is_null()) fields.refuse("value", "is required, and must be an object");
  put.indexing = read_indexing(fields);
  if (fields.has("ttl")) put.ttl = from_seconds(60 * fields.number("ttl", 0, 0, kMaxDelaySeconds / 60));
  if (fields.has("ttl_left"))
    put.ttl_left = from_seconds(60 * fields.number("ttl_left", 0, 0, kMaxDelaySeconds / 60));
  put.moved_from = fields.text("moved_from");
}

PutItem read_deletion(Fields& fields) {
  return {.at = read_place(fields), .if_version = read_version(fields, "if_version")};
}

void read_operation(Fields& fields, SearchItems& query) {
  query.prefix = fields.texts("namespace_prefix");
  query.query = fields.text("query");
  query.filter = fields.object("filter");
  query.as_of = read_time(fields, "as_of");
  query.refresh_ttl = fields.flag("refresh_ttl", true);
  query.mode = fields.choice<SearchMode>("mode").value_or(query.mode);
  if (fields.has("vector")) query.vector = read_vector(fields, "vector", fields.any("vector"));
  query.vector_model = fields.text("vector_model");
  if (fields.has("threshold")) query.threshold = fields.number("threshold", 0, -1, 1e6);
  query.recency_weight = fields.number("recency_weight", 0, 0, 1);
  if (fields.has("half_life_days"))
    query.half_life = from_seconds(86400 * fields.number("half_life_days", 1, 1e-6, 36500));
  read_page(fields, query);
}

void read_operation(Fields& fields, ListNamespaces& query) {
  query.prefix = fields.texts("prefix");
  query.suffix = fields.texts("suffix");
  if (fields.has("max_depth")) query.max_depth = fields.integer("max_depth", 1, 1, INT32_MAX);
  read_page(fields, query);
}

void read_operation(Fields& fields, ItemHistory& query) {
  query.at = read_place(fields);
  query.before = read_version(fields, "before");
  if (fields.has("field")) query.field = read_pointer(fields, "field");
  read_page(fields, query);
}

void read_operation(Fields& fields, NamespaceHistory& query) {
  query.ns = fields.texts("namespace");
  query.before = read_version(fields, "before");
  read_page(fields, query);
}

void read_operation(Fields& fields, UndoChange& undo) {
  if (!fields.has("version")) fields.refuse("version", "is required");
  undo = {fields.texts("namespace"), read_version(fields, "version").value_or(0)};
}

void read_operation(Fields& fields, DiffItems& query) {
  if (!fields.has("from")) fields.refuse("from", "is required");
  query.prefix = fields.texts("namespace_prefix");
  query.from = read_time(fields, "from").value_or(Time());
  query.to = read_time(fields, "to");
  read_page(fields, query);
}

void read_operation(Fields& fields, FollowChanges& query) {
  query.prefix = fields.texts("namespace_prefix");
  query.cursor = fields.text("cursor");
  read_page(fields, query);
}

StoreOperation read_batched(Fields& fields) {
  const std::string op = fields.required_text("op");
  fields.choice("op", {"get", "put", "delete", "search", "list_namespaces"});
  if (op == "put") return read_as<PutItem>(fields);
  if (op == "delete") return read_deletion(fields);
  if (op == "search") return read_as<SearchItems>(fields);
  return op == "get" ? read_as<GetItem>(fields) : read_as<ListNamespaces>(fields);
}

}  // namespace respool
