#include "memory/json/model_text.h"

namespace respool {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";
constexpr std::size_t kNowhere = std::string_view::npos;

/// Some chat templates open the block themselves, so only its end is in the answer.
Result<std::string_view> after_reasoning(std::string_view text) {
  constexpr std::string_view kEnd = "</think>";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  if (text.starts_with('{') || text.starts_with('[') || text.starts_with("```")) return text;
  if (const std::size_t end = text.find(kEnd); end != kNowhere) return text.substr(end + kEnd.size());
  if (text.starts_with("<think>"))
    return fail(Code::extraction_failed, "the answer is cut off in its reasoning");
  return text;
}

/// Tells JSON from a bracket in prose, such as "[1]" or "{name}".
bool opens_json(std::string_view text) {
  const std::size_t next = text.find_first_not_of(kBlanks, 1);
  const std::string_view likely = text.front() == '{' ? "\"'}" : "{\"]";
  return next == kNowhere || likely.find(text[next]) != kNowhere;
}

/// Of the value that `text` starts with, or kNowhere if its bracket is never closed.
std::size_t bracketed_length(std::string_view text) {
  std::size_t depth = 0;
  bool is_quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      is_quoted = !is_quoted;
    } else if (is_quoted) {
      at += letter == '\\' ? 1 : 0;
    } else if (letter == '{' || letter == '[') {
      ++depth;
    } else if ((letter == '}' || letter == ']') && --depth == 0) {
      return at + 1;
    }
  }
  return kNowhere;
}

}  // namespace

Result<std::vector<Json>> json_in(std::string_view text) {
  RESPOOL_TRY(rest, after_reasoning(text));
  std::vector<Json> values;
  for (std::size_t start = rest.find_first_of("{["); start != kNowhere; start = rest.find_first_of("{[")) {
    rest.remove_prefix(start);
    if (!opens_json(rest)) {
      rest.remove_prefix(1);
      continue;
    }
    const std::size_t length = bracketed_length(rest);
    if (length == kNowhere) return fail(Code::extraction_failed, "the JSON in the answer is cut off");
    auto value = parse_json(rest.substr(0, length));
    if (!value)
      return fail(Code::extraction_failed, "the JSON in the answer is malformed: " + value.error().message);
    values.push_back(std::move(*value));
    rest.remove_prefix(length);
  }
  return values;
}

}  // namespace respool
