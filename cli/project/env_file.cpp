#include "cli/project/env_file.h"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

namespace respool::cli {
namespace {

constexpr std::string_view kBlanks = " \t";

/// Removes the first `count` characters, or all if there are fewer, and returns them.
std::string_view take_front(std::string_view& rest, std::size_t count) {
  const std::string_view front = rest.substr(0, count);
  rest.remove_prefix(front.size());
  return front;
}

void skip_blanks(std::string_view& rest) { take_front(rest, rest.find_first_not_of(kBlanks)); }

/// What a backslash and `c` stand for between these quotes, if anything.
std::optional<char> escaped_in(char quote, char c) {
  constexpr std::string_view kLetters = "abfnrtv\"";
  constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\"";
  if (c == '\\' || c == '\'') return c;
  const std::size_t at = quote == '"' ? kLetters.find(c) : std::string_view::npos;
  return at == std::string_view::npos ? std::nullopt : std::optional(kMeanings[at]);
}

/// None if the quote is never closed.
std::optional<std::string> take_quoted(std::string_view& rest) {
  const char quote = take_front(rest, 1).front();
  std::string value;
  while (!rest.empty()) {
    const char c = take_front(rest, 1).front();
    if (c == quote) return value;
    const auto escaped = c == '\\' && !rest.empty() ? escaped_in(quote, rest.front()) : std::nullopt;
    if (escaped) rest.remove_prefix(1);
    value += escaped.value_or(c);
  }
  return std::nullopt;
}

std::optional<std::string> take_value(std::string_view& rest) {
  std::string_view start = rest;
  skip_blanks(start);
  if (start.starts_with('"') || start.starts_with('\'')) return take_quoted(rest = start);
  const std::string_view line = take_front(rest, rest.find('\n'));
  return boost::trim_copy(std::string(line.substr(0, std::min(line.find(" #"), line.find("\t#")))));
}

std::string with_variables(std::string_view value, const Variables& earlier) {
  std::string expanded;
  while (true) {
    expanded += take_front(value, value.find("${"));
    const std::size_t end = value.find('}');
    if (end == std::string_view::npos) return expanded.append(value);
    std::string_view inside = take_front(value, end + 1).substr(2, end - 2);
    const std::string name(take_front(inside, inside.find(":-")));
    take_front(inside, 2);
    expanded += variable_or(earlier, name, inside);
  }
}

/// Takes a line, or several if they are one value. False if they are malformed.
bool take_binding(std::string_view& rest, Variables& variables) {
  skip_blanks(rest);
  if (rest.starts_with("export ") || rest.starts_with("export\t"))
    take_front(rest, rest.find_first_of(kBlanks));
  skip_blanks(rest);
  const std::string name(take_front(rest, rest.find_first_of("=# \t\n")));
  skip_blanks(rest);
  if (!name.empty() && rest.starts_with('=')) {
    rest.remove_prefix(1);
    const auto value = take_value(rest);
    if (!value) return false;
    variables[name] = with_variables(*value, variables);
    skip_blanks(rest);
  }
  if (rest.starts_with('#')) take_front(rest, rest.find('\n'));
  return rest.empty() || take_front(rest, 1) == "\n";
}

}  // namespace

std::string variable_or(const Variables& variables, const std::string& name, std::string_view fallback) {
  if (const auto found = variables.find(name); found != variables.end()) return found->second;
  const char* const inherited = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): nothing sets it
  return inherited != nullptr ? inherited : std::string(fallback);
}

Result<Variables> parse_env_file(const std::string& name, std::string_view text) {
  Variables variables;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view before = text.substr(0, text.size() - rest.size());
    if (take_binding(rest, variables)) continue;
    return fail(Code::invalid_argument, fmt::format("{}:{}: expected NAME=VALUE, with any quote closed", name,
                                                    1 + std::ranges::count(before, '\n')));
  }
  return variables;
}

}  // namespace respool::cli
