#pragma once

#include <string>

#include "events/json.h"

// Readers for the API's ThreadState and its messages.
namespace respool::cli {

std::string_view checkpoint_id(const Json& state);
/// Empty for a thread's first checkpoint.
std::string_view parent_id(const Json& state);

/// Null if the state has none.
const Json& messages_of(const Json& state);

/// The text of a message or a chunk, whose content is a string or blocks.
std::string text_of(const Json& message);

/// Such as "human: Hello", with the names of any tools that the message calls.
std::string describe_message(const Json& message);

}  // namespace respool::cli
