#pragma once

#include <functional>
#include <map>

#include "events/json_writer.h"

namespace respool {

/// Turns one message into the thread protocol's events: its start, its content block by block, and its end.
class ContentBlocks {
 public:
  /// Takes an event's name, and its further members as JSON text.
  using Emit = std::function<void(std::string_view event, std::string_view members)>;

  /// See graph/stream/pieces.h.
  void add_piece(std::string_view piece, const Emit& emit);
  /// For a message that did not come in pieces.
  void add_whole(const Json& message, const Emit& emit);
  void finish(const Json& message, const Emit& emit);

 private:
  struct Block {
    std::string_view type;      // "text", "reasoning" or "tool_call_chunk"
    std::string text = "\"\"";  // a JSON string; a tool call's arguments
    std::int64_t call = -1;     // its index among the tool calls
    Json id;
    Json name;
  };
  using Blocks = std::map<std::size_t, Block>;

  void add_text(std::string_view type, std::string_view quoted, const Emit& emit);
  void add_call(const Json& chunk, const Emit& emit);
  Blocks::iterator start(Block block, const Json& content, const Emit& emit);
  void finish_blocks(bool is_last_chance, const Emit& emit);

  Blocks open_;  // by index; several only if a model interleaves its tool calls
  std::size_t count_ = 0;
};

}  // namespace respool
