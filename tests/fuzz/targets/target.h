#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "events/json.h"

namespace respool::fuzz {

/// One of our parsers, with what must hold of it whatever the bytes.
struct Target {
  std::string_view name;
  /// Returns whether the parser took the input. Throws if something does not hold.
  bool (*run)(std::string_view input) = nullptr;
  std::vector<std::string> seeds;     // inputs that it takes, for the fuzzer to start from
  std::vector<std::string> findings;  // inputs that once broke it
};
using Targets = std::vector<Target>;

Targets value_targets();
Targets wire_targets();
Targets document_targets();
Targets graph_targets();

inline Targets all_targets() {
  Targets all;
  for (const auto group : {value_targets, wire_targets, document_targets, graph_targets})
    for (Target& target : group()) all.push_back(std::move(target));
  return all;
}

inline void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("broken: ") + promise);
}

/// For a parser of two things: the input's first line, and the rest.
inline std::pair<std::string_view, std::string_view> two_parts(std::string_view input) {
  const std::size_t end = input.find('\n');
  if (end == std::string_view::npos) return {input, {}};
  return {input.substr(0, end), input.substr(end + 1)};
}

inline Json json_or_null(std::string_view text) { return parse_json(text).value_or(Json()); }

/// Whether a client could read `text`. What we write may be nested deeper than what we take.
inline bool is_json(std::string_view text) {
  const auto parsed = parse_json(text);
  return parsed || parsed.error().code == Code::too_large;
}

}  // namespace respool::fuzz
