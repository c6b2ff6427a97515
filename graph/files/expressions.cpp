#include "graph/files/expressions.h"

#include <algorithm>

#include <fmt/format.h>

namespace respool {
namespace {

using Members = std::vector<std::pair<std::string, Expression>>;

Expression object_of(Members members) {
  return [members = std::move(members)](const Lookup& variables) {
    Json object = Json::object();
    for (const auto& [name, value] : members) object[name] = value(variables);
    return object;
  };
}

}  // namespace

void check_known(Fields& fields, std::string_view key, std::string_view noun, const std::string& name,
                 const Names& known) {
  if (std::ranges::find(known, name) != known.end()) return;
  fields.refuse(key, fmt::format("names the unknown {} \"{}\"{}", noun, name, hint(name, known)));
}

Names known_names(Fields& fields, std::string_view key, std::string_view noun, const Names& known) {
  Names names = fields.texts(key);
  for (const std::string& name : names) check_known(fields, key, noun, name, known);
  return names;
}

void check_variable_name(Fields& fields, std::string_view key, const std::string& name) {
  if (std::ranges::count(runtime_variables(), name) > 0) {
    fields.refuse(key, fmt::format("needs another name, as \"{}\" is a variable of the run", name));
  }
  if (name.empty() || name.starts_with("__") || name.starts_with('$') ||
      name.find('.') != std::string::npos) {
    fields.refuse(key, "needs a name that is not empty, holds no dot and starts with neither __ nor $");
  }
}

ExpressionReader::ExpressionReader(Names state) : variables_(std::move(state)) {
  std::ranges::remove_copy(runtime_variables(), std::back_inserter(variables_), "memory");
}

MemoryItems ExpressionReader::memory(Fields& node) {
  Fields table = node.child("memory");
  MemoryItems items;
  for (const std::string& name : table.keys()) {
    Fields item = table.child(name);
    items[name] = address(item);
    item.refuse_unknown();
  }
  items_ = table.keys();
  if (!items_.empty()) variables_.emplace_back("memory");
  return items;
}

std::vector<Template> ExpressionReader::labels(Fields& item) const {
  std::vector<Template> labels;
  for (const std::string& label : item.texts("namespace")) {
    if (label.empty()) item.refuse("namespace", "cannot have an empty label");
    labels.push_back(parse(label, item, "namespace"));
  }
  if (labels.empty()) item.refuse("namespace", "is required");
  return labels;
}

ItemAddress ExpressionReader::address(Fields& item) const {
  return {labels(item), parse(item.required_text("key"), item, "key")};
}

Template ExpressionReader::text(Fields& fields, std::string_view key) const {
  return parse(fields.text(key), fields, key);
}

JsonPath ExpressionReader::path(Fields& fields, std::string_view key) const {
  JsonPath path(fields.required_text(key));
  check(path, fields, key);
  return path;
}

Filter ExpressionReader::filter(Fields& fields, std::string_view key) const {
  Filter filter = Filter::read(fields.child(key));
  for (const JsonPath& path : filter.paths()) check(path, fields, key);
  return filter;
}

Expression ExpressionReader::value(Fields& fields, std::string_view key) const {
  const Json& given = fields.any(key);
  const bool is_table = given.is_object() && !given.contains("$path");
  return is_table ? object(fields, key) : compile(given, fields, key);
}

Expression ExpressionReader::object(Fields& fields, std::string_view key) const {
  Fields table = fields.child(key);
  Members members;
  for (const std::string& name : table.keys()) members.emplace_back(name, value(table, name));
  return object_of(std::move(members));
}

Template ExpressionReader::parse(const std::string& source, Fields& fields, std::string_view key) const {
  const Result<Template> parsed = Template::parse(source);
  if (!parsed) {
    fields.refuse(key, "is not a valid template: " + parsed.error().message);
    return {};
  }
  for (const JsonPath& name : parsed->variables()) check(name, fields, key);
  return *parsed;
}

Expression ExpressionReader::compile(const Json& value, Fields& fields, std::string_view key) const {
  if (value.is_array()) return compile_list(value, fields, key);
  if (value.is_object()) return compile_object(value, fields, key);
  if (!value.is_string()) return [constant = Json(value)](const Lookup&) { return constant; };
  return [text = parse(value, fields, key)](const Lookup& variables) { return Json(text.render(variables)); };
}

Expression ExpressionReader::compile_list(const Json& list, Fields& fields, std::string_view key) const {
  std::vector<Expression> elements;
  for (const Json& element : list) elements.push_back(compile(element, fields, key));
  return [elements = std::move(elements)](const Lookup& variables) {
    Json made = Json::array();
    for (const Expression& element : elements) made.push_back(element(variables));
    return made;
  };
}

Expression ExpressionReader::compile_object(const Json& object, Fields& fields, std::string_view key) const {
  if (object.contains("$path")) {
    const JsonPath path(text_member(object, "$path"));
    if (object.size() > 1 || path.text().empty())
      fields.refuse(key, "must give \"$path\" alone, as a string");
    check(path, fields, key);
    return [path](const Lookup& variables) { return Json(path.find(variables).json()); };
  }
  Members members;
  for (const auto& item : object.items())
    members.emplace_back(item.key(), compile(item.value(), fields, key));
  return object_of(std::move(members));
}

void ExpressionReader::check(const JsonPath& path, Fields& fields, std::string_view key) const {
  check_known(fields, key, "variable", path.first(), variables_);
  if (path.first() == "memory" && path.steps().size() > 1) {
    check_known(fields, key, "memory item", path.steps()[1], items_);
  }
}

}  // namespace respool
