#include "load/simulator/script.h"

#include <algorithm>

#include <boost/algorithm/string/predicate.hpp>

#include "events/fields.h"
#include "events/toml_file.h"

namespace respool::load {
namespace {

ScriptedRule read_rule(Fields& fields) {
  ScriptedRule rule{fields.text("tool"), fields.text("contains"), fields.has("arguments")};
  rule.text = rule.is_call ? to_text(fields.object("arguments")) : fields.text("content");
  rule.last = fields.text("last");
  const bool has_content = fields.has("content");
  fields.refuse_unknown();
  if (rule.is_call == has_content) fields.refuse("", R"(must have either "arguments" or "content")");
  if (rule.is_call && rule.tool.empty()) fields.refuse("tool", R"(is required with "arguments")");
  return rule;
}

bool mentions(const Json& value, const std::string& text) {
  if (value.is_string()) return value.get_ref<const std::string&>().find(text) != std::string::npos;
  return value.is_structured() &&
         std::any_of(value.begin(), value.end(), [&](const Json& part) { return mentions(part, text); });
}

}  // namespace

ReplyScript read_reply_rules(Fields& fields) {
  ReplyScript script;
  for (Fields& rule : fields.children("rules")) script.push_back(read_rule(rule));
  return script;
}

Result<ReplyScript> read_reply_script(const std::filesystem::path& file) {
  if (!boost::iends_with(file.string(), ".json"))
    return fail(Code::invalid_argument, file.string() + ": a file of replies must be named *.json");
  RESPOOL_TRY(source, read_source_file(file));
  const Json rules = {{"rules", std::move(source.json)}};
  Fields fields(rules, [&](const std::string& pointer) {
    return source.place(pointer.substr(std::string_view("/rules").size()));
  });
  ReplyScript script = read_reply_rules(fields);
  RESPOOL_CHECK(fields.status());
  return script;
}

const ScriptedRule* rule_for(const ReplyScript& script, const Json& request) {
  const auto found = std::ranges::find_if(script, [&](const ScriptedRule& rule) {
    return (rule.tool.empty() || offered_function(request, rule.tool)) &&
           (rule.contains.empty() || mentions(request, rule.contains)) &&
           (rule.last.empty() || mentions(member(request, "messages").back(), rule.last));
  });
  return found == script.end() ? nullptr : &*found;
}

const Json* offered_function(const Json& request, std::string_view name) {
  for (const Json& tool : member(request, "tools")) {
    const Json& function = member(tool, "function");
    const std::string_view offered = text_member(function, "name");
    if (!offered.empty() && (name.empty() || offered == name)) return &function;
  }
  return nullptr;
}

}  // namespace respool::load
