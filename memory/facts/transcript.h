#pragma once

#include <string>
#include <vector>

#include "memory/facts/scope.h"

namespace respool {

/// Something that was said, in a message or in one part of it.
struct Utterance {
  std::string message_id;
  std::string role;  // "user", "assistant", "system" or "tool"
  std::string speaker;
  std::string text;
  bool is_source = false;  // whether facts may rest on it; otherwise it only helps to read the rest
};

/// A message of events/calls.h, as it is.
Utterance utterance_of(const Json& message);

/// What a model is shown of `messages`. System text and tool output are left out, and a whole exchange that
/// came as one "User: ... Assistant: ..." string is taken apart. The sources are the user's words, and the
/// assistant's too if the scope is an agent's own. `preceding` is the message before these, or null.
std::vector<Utterance> transcript_of(const std::vector<Json>& messages, const Json& preceding,
                                     const Scope& scope);

}  // namespace respool
