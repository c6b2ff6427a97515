#include "memory/extraction/rules.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "events/content.h"
#include "events/limits.h"
#include "memory/extraction/model_calls.h"

namespace respool {
namespace {

constexpr std::size_t kLongestToolName = 64;

/// Pydantic makes a recursive model a bare reference, but services want an object at the top.
Json with_top_inlined(Json schema) {
  constexpr std::string_view kDefinitions = "#/$defs/";
  const std::string reference(text_member(schema, "$ref"));
  if (!reference.starts_with(kDefinitions)) return schema;
  Json top = member(member(schema, "$defs"), std::string_view(reference).substr(kDefinitions.size()));
  if (!top.is_object()) return schema;
  schema.erase("$ref");
  top.update(schema);
  return top;
}

std::string tool_name_for(const std::string& name, std::size_t index) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  if (name.size() <= kLongestToolName && std::ranges::all_of(name, is_plain)) return name;
  std::string tool;
  std::ranges::copy_if(name.substr(0, kLongestToolName / 2), std::back_inserter(tool), is_plain);
  return fmt::format("{}_{}", tool.empty() ? "Schema" : tool, index + 1);
}

Result<DocumentType> document_type(const Json& given, std::size_t index, bool is_alone) {
  const Json& function = member(given, "function").is_object() ? given["function"] : given;
  const bool is_function = member(function, "name").is_string() && member(function, "parameters").is_object();
  const Json& written = is_function ? function["parameters"] : given;
  if (!written.is_object()) return fail(Code::invalid_argument, "it must be an object");
  RESPOOL_TRY(schema, Schema::compile(written));
  Json parameters = with_top_inlined(written);
  if (*parameters.emplace("type", "object").first != "object")
    return fail(Code::invalid_argument, R"(its type must be "object"; put any other value in a field)");

  std::string name(is_function ? text_member(function, "name") : text_member(parameters, "title"));
  if (name.empty() && !is_alone) return fail(Code::invalid_argument, "each of several needs a title");
  if (name.empty()) name = "Document";
  RESPOOL_CHECK(check_name("its name", name, kMaxIdBytes));
  if (is_patch_tool(name) || name == kRemoveTool || name == kDeclineTool)
    return fail(Code::invalid_argument, fmt::format("the name \"{}\" is the extractor's own", name));
  std::string description(text_member(is_function ? function : parameters, "description"));
  return DocumentType{name, tool_name_for(name, index), std::move(description), std::move(parameters),
                      std::move(schema)};
}

}  // namespace

const DocumentType* ExtractorRules::type_named(std::string_view name) const {
  const auto found =
      std::ranges::find_if(types, [&](const auto& type) { return type.name == name || type.tool == name; });
  return found == types.end() ? nullptr : &*found;
}

std::vector<DocumentType> read_document_types(Fields& fields) {
  const bool is_list = fields.has("schemas");
  const std::string_view key = is_list ? "schemas" : "schema";
  const Json& single = fields.object("schema");
  const std::span<const Json> given = is_list ? array_items(fields.any(key)) : std::span(&single, 1);
  if (is_list == single.is_object())
    fields.refuse("schema", R"(is required, or else "schemas", but not both)");
  if (given.empty() || given.size() > kMaxExtractorSchemas)
    fields.refuse(key, fmt::format("must be a list of 1 to {} JSON Schemas", kMaxExtractorSchemas));

  std::vector<DocumentType> types;
  for (std::size_t i = 0; i < given.size() && fields.status(); ++i) {
    auto type = document_type(given[i], i, given.size() == 1);
    if (!type) {
      const std::string which = is_list ? fmt::format("has a schema (number {}) that ", i + 1) : "";
      fields.refuse(key, fmt::format("{}is not valid: {}", which, type.error().message));
    } else if (std::ranges::find(types, type->name, &DocumentType::name) != types.end()) {
      fields.refuse(key, fmt::format("has two schemas called \"{}\"", type->name));
    } else {
      types.push_back(std::move(*type));
    }
  }
  return types;
}

void read_rules(Fields& fields, ExtractorRules& rules) {
  rules.types = read_document_types(fields);
  rules.inserts = fields.flag("enable_inserts", rules.inserts);
  rules.updates = fields.flag("enable_updates", rules.updates);
  rules.deletes = fields.flag("enable_deletes", rules.deletes);
  if (!rules.inserts && !rules.updates && !rules.deletes)
    fields.refuse("enable_updates", "cannot be off unless enable_inserts or enable_deletes is on");
  rules.max_attempts = fields.integer("max_attempts", 3, 1, kMaxExtractorAttempts);
  rules.instructions = fields.text("instructions");
  rules.model = fields.text("model");
  rules.parameters = fields.object("parameters");
}

}  // namespace respool
