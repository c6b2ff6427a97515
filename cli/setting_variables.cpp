#include "cli/setting_variables.h"

#include <algorithm>
#include <ranges>

#include <boost/algorithm/string.hpp>
#include <unistd.h>

namespace respool {
namespace {

constexpr std::string_view kSettingPrefix = "RESPOOL__";
constexpr std::string_view kNearPrefix = "RESPOOL_";

/// Those that start with `prefix` and are not empty, without the space around their values.
std::map<std::string, std::string> variables_with(std::string_view prefix) {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (!text.starts_with(prefix) || equals == std::string_view::npos) continue;
    std::string value = boost::trim_copy(std::string(text.substr(equals + 1)));
    if (!value.empty()) variables.emplace(text.substr(0, equals), std::move(value));
  }
  return variables;
}

std::vector<std::string> keys_in_name(const std::string& name, std::string_view prefix) {
  const std::string path = boost::to_lower_copy(name.substr(prefix.size()), std::locale::classic());
  std::vector<std::string> keys;
  return boost::iter_split(keys, path, boost::first_finder("__"));
}

/// JSON if it is that, and else text.
Result<Json> value_of_variable(const std::string& name, const std::string& text) {
  auto value = parse_json(text);
  if (value) return value;
  if (is_utf8(text) && !text.starts_with('[') && !text.starts_with('{')) return Json(text);
  return fail(Code::invalid_argument,
              name + R"( must be UTF-8, and a list or a table must be JSON, such as ["a", "b"] or {"a": 1})");
}

bool is_within(const std::string& pointer, const std::string& outer) {
  return (pointer + '/').starts_with(outer + '/');
}

}  // namespace

Result<SettingVariables> SettingVariables::lay_over(SourceFile& file) {
  SettingVariables variables;
  for (const auto& [name, text] : variables_with(kSettingPrefix)) {  // a table comes before its keys
    RESPOOL_TRY(value, value_of_variable(name, text));
    Json* target = &file.json;
    Json::json_pointer pointer;
    for (const std::string& key : keys_in_name(name, kSettingPrefix)) {
      if (!target->is_object()) *target = Json::object();
      target = &(*target)[key];
      pointer /= key;
    }
    value.is_object() && target->is_object() ? target->update(value, true) : target->swap(value);
    variables.names_[pointer.to_string()] = name;
  }
  return variables;
}

std::string SettingVariables::place(const SourceFile& file, const std::string& pointer) const {
  for (const auto& [set, name] : names_ | std::views::reverse) {
    if (is_within(pointer, set) || (is_within(set, pointer) && !file.lines.contains(pointer))) return name;
  }
  return file.name.empty() ? "the environment" : file.place(pointer);
}

std::vector<std::string> near_settings(const std::vector<std::string>& keys) {
  std::vector<std::string> names;
  for (const auto& [name, value] : variables_with(kNearPrefix)) {
    const bool has_other_use = name == "RESPOOL_EMBEDDER" || value.starts_with("tcp://");
    if (!has_other_use && std::ranges::count(keys, keys_in_name(name, kNearPrefix).front()) > 0)
      names.push_back(name);
  }
  return names;
}

}  // namespace respool
