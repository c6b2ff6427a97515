#include "cli/thread_state.h"

#include <fmt/core.h>

namespace respool::cli {

std::string_view checkpoint_id(const Json& state) {
  return text_member(member(state, "checkpoint"), "checkpoint_id");
}

std::string_view parent_id(const Json& state) {
  return text_member(member(state, "parent_checkpoint"), "checkpoint_id");
}

const Json& messages_of(const Json& state) { return member(member(state, "values"), "messages"); }

std::string text_of(const Json& message) {
  std::string text;
  // A loop over a string visits it once.
  for (const Json& block : member(message, "content")) {
    text += block.is_string() ? block.get_ref<const std::string&>() : text_member(block, "text");
  }
  return text;
}

std::string describe_message(const Json& message) {
  std::string line = fmt::format("{}: {}", text_member(message, "type"), text_of(message));
  for (const Json& call : member(message, "tool_calls"))
    line += fmt::format("[calls {}]", text_member(call, "name"));
  return line;
}

}  // namespace respool::cli
