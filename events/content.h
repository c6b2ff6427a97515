#pragma once

#include <span>
#include <string>

#include "events/json.h"

// Forgiving reads of messages, whose shape varies with the service or the client that wrote them.
namespace respool {

/// The elements of an array; none for any other value.
inline std::span<const Json> array_items(const Json& value) {
  if (!value.is_array()) return {};
  return value.get_ref<const Json::array_t&>();
}

/// A message's content as text: itself if it is a string, or else its text blocks joined.
inline std::string text_of_content(const Json& content) {
  if (content.is_string()) return content.get<std::string>();
  std::string text;
  for (const Json& block : array_items(content)) {
    if (block.is_string()) text += block.get_ref<const std::string&>();
    if (text_member(block, "type") == "text") text += text_member(block, "text");
  }
  return text;
}

}  // namespace respool
