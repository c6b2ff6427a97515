#include "gateway/openapi/openapi.h"

#include <algorithm>

#include <boost/algorithm/string/split.hpp>

#include "events/toml_file.h"

namespace respool {
namespace {

using NamedText = std::pair<std::string_view, std::string_view>;

std::vector<std::string> parts_of(std::string_view text, char separator) {
  std::vector<std::string> parts;
  boost::split(parts, text, [&](char c) { return c == separator; });
  return parts;
}

Json read_descriptions() {
  Json all = Json::object();
  for (const auto& [name, text] : std::initializer_list<NamedText>{
#include "embedded_files.inc"
       })
    all.update(parse_source_file(std::string(name), text).value().json);
  return all;
}

bool is_required(const Json& notation) {
  return notation.is_string() && notation.get<std::string>().ends_with('!');
}

Json schema_from(const Json& notation);

Json schema_named(std::string_view type) {
  if (type.ends_with('!')) type.remove_suffix(1);
  if (type.ends_with("[]"))
    return {{"type", "array"}, {"items", schema_named(type.substr(0, type.size() - 2))}};
  if (type.find('|') != std::string_view::npos) return {{"enum", parts_of(type, '|')}};
  if (type == "any") return Json::object();
  if (type == "time") return {{"type", "string"}, {"format", "date-time"}};
  if (std::isupper(type.front()) != 0) return {{"$ref", "#/components/schemas/" + std::string(type)}};
  return {{"type", type}};
}

Json schema_from(const Json& notation) {
  if (notation.is_string()) return schema_named(notation.get_ref<const std::string&>());
  Json schema = {{"type", "object"}, {"properties", Json::object()}};
  for (const auto& item : notation.items()) {
    if (item.key() == "...") {
      schema["allOf"].push_back(schema_from(item.value()));
      continue;
    }
    schema["properties"][item.key()] = schema_from(item.value());
    if (is_required(item.value())) schema["required"].push_back(item.key());
  }
  return schema;
}

/// As the route table has it: "/threads/{thread_id}" is "/threads/*".
std::string pattern_of(std::string_view path) {
  std::string pattern;
  for (const std::string& segment : parts_of(path.substr(1), '/'))
    pattern += '/' + (segment.starts_with('{') ? "*" : segment);
  return pattern;
}

Json parameters_of(std::string_view path, const Json& query) {
  Json parameters = Json::array();
  const auto add = [&](const std::string& name, std::string_view place, const Json& notation) {
    parameters.push_back({{"name", name},
                          {"in", place},
                          {"required", is_required(notation)},
                          {"schema", schema_from(notation)}});
  };
  for (const std::string& segment : parts_of(path, '/')) {
    if (segment.starts_with('{')) add(segment.substr(1, segment.size() - 2), "path", "string!");
  }
  for (const auto& item : query.items()) add(item.key(), "query", item.value());
  return parameters;
}

/// A notation with a slash in it is a media type, and any other is a shape of JSON.
Json content_of(const Json& notation) {
  const bool is_json = !notation.is_string() || notation.get<std::string>().find('/') == std::string::npos;
  if (is_json) return {{"application/json", {{"schema", schema_from(notation)}}}};
  return {{notation.get<std::string>(), Json::object()}};
}

Json operation_of(const Route& route, std::string_view path, const Json& described) {
  Json success = {{"description", "Success"}};
  if (described.contains("gives")) success["content"] = content_of(described["gives"]);
  const Json failure = {{"description", "An error"}, {"content", content_of("Error")}};
  Json operation = {{"summary", text_member(described, "does")},
                    {"x-needs", name_of(route.needs)},
                    {"parameters", parameters_of(path, member(described, "query"))},
                    {"responses", {{"2XX", std::move(success)}, {"default", failure}}}};
  if (described.contains("body"))
    operation["requestBody"] = {{"required", true}, {"content", content_of(described["body"])}};
  if (route.needs == Needs::nothing) operation["security"] = Json::array();
  return operation;
}

void add_operation(Json& paths, const Route& route, const Json& descriptions) {
  std::string method(route.method);
  std::ranges::transform(method, method.begin(), [](unsigned char c) { return std::tolower(c); });
  for (const auto& item : descriptions.items()) {
    const std::vector<std::string> words = parts_of(item.key(), ' ');  // methods, then paths
    if (std::ranges::count(words, route.method) == 0) continue;
    for (const std::string& path : words) {
      if (!path.starts_with('/') || pattern_of(path) != route.path) continue;
      if (!item.value().contains("only_refuses"))
        paths[path][method] = operation_of(route, path, item.value());
      return;
    }
  }
  paths[std::string(route.path)][method] = operation_of(route, route.path, Json::object());
}

}  // namespace

Json openapi_document(const Routes& routes) {
  const Json descriptions = read_descriptions();
  Json document = descriptions.at("document");
  document["info"]["version"] = RESPOOL_VERSION;
  for (const auto& shape : descriptions.at("shapes").items())
    document["components"]["schemas"][shape.key()] = schema_from(shape.value());
  for (const Route& route : routes) add_operation(document["paths"], route, descriptions);
  return document;
}

}  // namespace respool
