#pragma once

#include <string>
#include <string_view>

#include "events/json.h"

// A piece is one chunk of a model's answer, as JSON text: a string if the chunk is only text, as nearly all
// are, and otherwise the chunk's object. So plain text is logged and passed on without being parsed.
namespace respool {

inline std::string piece_of(const Json& chunk) {
  const Json& content = member(chunk, "content");
  return to_text(chunk.size() == 1 && content.is_string() ? content : chunk);
}

inline bool is_plain_piece(std::string_view piece) { return piece.starts_with('"'); }

/// What stands between the quotes of a JSON string, or the braces of an object.
inline std::string_view inside_of(std::string_view json) { return json.substr(1, json.size() - 2); }

/// The text of a chunk, whose content may be a list of blocks if it is a hosted graph's.
inline std::string text_of_chunk(const Json& chunk) {
  std::string text;
  for (const Json& part : member(chunk, "content"))  // a string is its own only part
    text +=
        part.is_string() ? std::string_view(part.get_ref<const std::string&>()) : text_member(part, "text");
  return text;
}

/// Adds the piece's text to `text`, which is a JSON string with its quotes, or empty.
inline void append_piece(std::string& text, std::string_view piece) {
  if (!is_plain_piece(piece)) return append_piece(text, to_text(text_of_chunk(from_text(piece))));
  if (text.empty()) {
    text = piece;
  } else {
    text.insert(text.size() - 1, inside_of(piece));
  }
}

}  // namespace respool
