#include "events/sse.h"

#include <algorithm>

namespace respool {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::size_t line_length(std::string_view bytes) {
  const auto ends_line = [](char byte) { return byte == '\n' || byte == '\r'; };
  return static_cast<std::size_t>(std::ranges::find_if(bytes, ends_line) - bytes.begin());
}

}  // namespace

void SseParser::feed(std::string_view bytes, const Handler& on_event) {
  while (!bytes.empty()) {
    if (after_carriage_return_ && bytes.front() == '\n') bytes.remove_prefix(1);
    after_carriage_return_ = false;

    const std::size_t length = line_length(bytes);
    if (length == bytes.size()) {
      unfinished_line_ += bytes;
      return;
    }
    if (unfinished_line_.empty()) {
      read_line(bytes.substr(0, length), on_event);
    } else {
      unfinished_line_ += bytes.substr(0, length);
      read_line(unfinished_line_, on_event);
      unfinished_line_.clear();
    }
    after_carriage_return_ = bytes[length] == '\r';
    bytes.remove_prefix(length + 1);
  }
}

void SseParser::read_line(std::string_view line, const Handler& on_event) {
  if (at_first_line_ && line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  at_first_line_ = false;
  if (line.empty()) return dispatch(on_event);

  // A comment starts with a colon, which makes it a field with no name.
  const std::size_t colon = line.find(':');
  const std::string_view name = line.substr(0, colon);
  std::string_view value = colon == std::string_view::npos ? std::string_view{} : line.substr(colon + 1);
  if (value.starts_with(' ')) value.remove_prefix(1);

  if (name == "data") {
    data_ += value;
    data_ += '\n';
  } else if (name == "event") {
    type_ = value;
  } else if (name == "id" && value.find('\0') == std::string_view::npos) {
    id_ = value;
  }
}

void SseParser::dispatch(const Handler& on_event) {
  if (!data_.empty()) {
    data_.pop_back();
    on_event({.type = type_.empty() ? "message" : std::string_view{type_}, .data = data_, .id = id_});
  }
  type_.clear();
  data_.clear();
}

}  // namespace respool
