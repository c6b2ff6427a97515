#include "graph/nodes/template.h"

#include <ranges>

#include <kainjow/mustache.hpp>

// kainjow parses. Its renderer is not used, because it needs all data converted beforehand and writes
// nothing for a list, an object or a boolean.
namespace respool {
namespace {

namespace mustache = kainjow::mustache;
using Component = mustache::component<std::string>;
using Part = Template::Part;
using Parts = std::vector<Part>;
using enum Part::Kind;

Result<Part::Kind> kind_of(const Component& component) {
  switch (component.tag.type) {
    case mustache::tag_type::text: return component.is_newline() ? line_end : text;
    case mustache::tag_type::variable:
    case mustache::tag_type::unescaped_variable: return variable;
    case mustache::tag_type::section_begin: return section;
    case mustache::tag_type::section_begin_inverted: return inverted_section;
    case mustache::tag_type::partial: return fail(Code::invalid_argument, "Partials are not supported");
    default: return comment;
  }
}

Result<Parts> parts_of(const Component& parent) {
  Parts parts;
  for (const Component& component : parent.children) {
    RESPOOL_TRY(kind, kind_of(component));
    RESPOOL_TRY(children, parts_of(component));
    if (kind == text && !parts.empty() && parts.back().kind == text) {
      parts.back().text += component.text;
    } else {
      parts.push_back({kind, component.text, JsonPath(component.tag.name), std::move(children)});
    }
  }
  return parts;
}

void collect_variables(const Parts& parts, std::vector<JsonPath>& names) {
  for (const Part& part : parts) {
    if (part.kind == variable || part.kind == section || part.kind == inverted_section) {
      names.push_back(part.name);
    }
    if (part.kind == inverted_section) collect_variables(part.children, names);
  }
}

bool is_blank(const Json& json) {
  return json.is_string() ? json.get_ref<const std::string&>().empty() : json.is_null();
}

bool is_truthy(const LazyJson& value) {
  if (const auto size = value.list_size()) return *size > 0;
  const Json& json = value.json();
  return !json.empty() && json != false && !is_blank(json);
}

class Renderer {
 public:
  explicit Renderer(const Lookup& lookup) : lookup_(lookup) {}

  std::string render(const Parts& parts) {
    write(parts);
    end_line("");
    return std::move(out_);
  }

  const std::optional<JsonPath>& first_blank() const { return first_blank_; }

 private:
  void write(const Parts& parts) {
    for (const Part& part : parts) {
      switch (part.kind) {
        case text: out_ += part.text; break;
        case line_end: end_line(part.text); break;
        case comment: line_has_control_ = true; break;
        case variable: write_variable(part.name); break;
        default: write_section(part);
      }
    }
  }

  void write_variable(const JsonPath& name) {
    const LazyJson value = find(name);
    const Json& json = value.json();
    if (is_blank(json)) {
      if (!first_blank_) first_blank_ = name;
    } else if (json.is_string()) {
      out_ += json.get_ref<const std::string&>();
    } else {
      append_json(out_, json);
    }
  }

  void write_section(const Part& part) {
    const LazyJson value = find(part.name);
    line_has_control_ = true;
    if (is_truthy(value) != (part.kind == section)) return;
    if (part.kind == inverted_section) {
      write(part.children);
    } else if (value.list_size()) {
      for (const Json& element : value.json()) write_within(LazyJson::borrowed(element), part.children);
    } else {
      write_within(value, part.children);
    }
    line_has_control_ = true;
  }

  void write_within(LazyJson value, const Parts& parts) {
    sections_.push_back(std::move(value));
    line_has_control_ = true;
    write(parts);
    sections_.pop_back();
  }

  /// A line that held only section tags or comments is left out.
  void end_line(std::string_view ending) {
    if (line_has_control_ && out_.find_first_not_of(" \t", line_start_) == std::string::npos) {
      out_.resize(line_start_);
    } else {
      out_ += ending;
    }
    line_start_ = out_.size();
    line_has_control_ = false;
  }

  LazyJson find(const JsonPath& name) const {
    if (name.text() == ".") return sections_.empty() ? LazyJson() : sections_.back();
    for (const LazyJson& value : std::views::reverse(sections_)) {
      if (value.child(name.first())) return name.find(value);
    }
    return name.find(lookup_);
  }

  const Lookup& lookup_;
  std::vector<LazyJson> sections_;
  std::string out_;
  std::size_t line_start_ = 0;
  bool line_has_control_ = false;
  std::optional<JsonPath> first_blank_;
};

}  // namespace

Result<Template> Template::parse(const std::string& source) {
  mustache::context<std::string> no_data;
  mustache::context_internal<std::string> context(no_data);
  Component root;
  std::string mistake;
  const mustache::parser<std::string> parser(source, context, root, mistake);
  if (!mistake.empty()) return fail(Code::invalid_argument, mistake);
  RESPOOL_TRY(parts, parts_of(root));
  Template parsed;
  parsed.parts_ = std::move(parts);
  return parsed;
}

std::string Template::render(const Lookup& lookup) const { return Renderer(lookup).render(parts_); }

std::vector<JsonPath> Template::variables() const {
  std::vector<JsonPath> names;
  collect_variables(parts_, names);
  return names;
}

std::optional<JsonPath> Template::first_blank(const Lookup& lookup) const {
  Renderer renderer(lookup);
  renderer.render(parts_);
  return renderer.first_blank();
}

}  // namespace respool
