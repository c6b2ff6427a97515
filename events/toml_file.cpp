#include "events/toml_file.h"

#include <fstream>
#include <sstream>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <toml++/toml.h>

namespace respool {
namespace {

using Pointer = Json::json_pointer;

Json convert(const toml::node& node, const Pointer& at, SourceFile& file) {
  file.lines[at.to_string()] = node.source().begin.line;
  return node.visit([&]<class Node>(const Node& typed) -> Json {
    if constexpr (toml::is_table<Node>) {
      Json object = Json::object();
      for (const auto& [key, value] : typed)
        object[key.str()] = convert(value, at / std::string(key.str()), file);
      return object;
    } else if constexpr (toml::is_array<Node>) {
      Json array = Json::array();
      for (const toml::node& value : typed) array.push_back(convert(value, at / array.size(), file));
      return array;
    } else if constexpr (toml::is_chronological<Node>) {
      return (std::ostringstream() << typed).str();
    } else {
      return *typed;
    }
  });
}

Result<> read_toml(std::string text, SourceFile& file) try {
  boost::replace_all(text, "\r\n", "\n");  // or a prompt would depend on how its file was saved
  file.json = convert(toml::parse(text), Pointer(), file);
  return {};
} catch (const toml::parse_error& error) {
  return fail(Code::invalid_argument,
              fmt::format("{}:{}: {}", file.name, error.source().begin.line, error.description()));
}

/// Notes the line of every member. nlohmann reports no positions, so this watches how far it has read.
void note_json_lines(std::string_view text, SourceFile& file) {
  std::istringstream input{std::string(text)};
  std::size_t counted = 0;
  std::size_t line = 1;
  std::vector<Json> steps;  // a key or an index for each open container
  const auto note = [&](int /*depth*/, Json::parse_event_t event, Json& parsed) {
    using enum Json::parse_event_t;
    if (event == object_end || event == array_end) steps.pop_back();
    const bool begins_value = event == object_start || event == array_start || event == value;
    if (begins_value && !steps.empty() && steps.back().is_number())
      steps.back() = steps.back().get<int>() + 1;
    if (event == key) steps.back() = parsed;
    for (const auto read = text.size() - input.rdbuf()->in_avail(); counted < read; ++counted) {
      if (text[counted] == '\n') ++line;
    }
    Pointer at;
    for (const Json& step : steps) at /= step.is_string() ? step.get<std::string>() : to_text(step);
    file.lines.emplace(at.to_string(), line);
    if (event == object_start) steps.emplace_back("");
    if (event == array_start) steps.emplace_back(-1);
    return true;
  };
  std::ignore = Json::parse(input, note, false);
}

Result<> read_json(std::string_view text, SourceFile& file) {
  auto parsed = parse_json(text);
  if (!parsed) return fail(parsed.error().code, fmt::format("{}: {}", file.name, parsed.error().message));
  file.json = std::move(*parsed);
  note_json_lines(text, file);
  return {};
}

}  // namespace

std::string SourceFile::place(const std::string& pointer) const {
  for (Pointer at(pointer); !at.empty(); at.pop_back()) {
    const auto found = lines.find(at.to_string());
    if (found != lines.end()) return fmt::format("{}:{}", name, found->second);
  }
  return name;
}

Result<SourceFile> parse_source_file(const std::string& name, std::string_view text) {
  if (!is_utf8(text)) return fail(Code::invalid_argument, name + ": the file is not UTF-8; save it as UTF-8");
  SourceFile file{.name = name};
  RESPOOL_CHECK(boost::iends_with(name, ".json") ? read_json(text, file)
                                                 : read_toml(std::string(text), file));
  return file;
}

Result<SourceFile> read_source_file(const std::filesystem::path& path) {
  std::error_code ignored;
  const std::ifstream input(path, std::ios::binary);
  if (!input || std::filesystem::is_directory(path, ignored)) {
    return fail(Code::not_found, fmt::format("cannot read the file {}", path.string()));
  }
  return parse_source_file(path.string(), (std::ostringstream() << input.rdbuf()).str());
}

}  // namespace respool
