#pragma once

#include <limits>
#include <optional>
#include <string>

#include "events/value.h"

// Choosing the part of a conversation that a model is sent.
namespace respool {

struct Budget {
  static constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

  std::size_t messages = kUnlimited;
  std::size_t tokens = kUnlimited;  // by `approximate_tokens`
};

/// The leading system messages, which count against `budget`, and as many of the latest whole turns as fit.
/// A turn begins with a human message. If not even the last one fits, its question is kept with its latest
/// messages. A tool call is never parted from its results. The system messages, the last question and the
/// last message are kept whatever the budget. Parses no more than what it keeps and one turn.
List trim_messages(const List& messages, const Budget& budget);

/// Four ASCII characters or one other character to a token, of the text and tool calls, and three a message.
/// Images are not counted.
std::size_t approximate_tokens(const Json& message);

/// The index of the last message of `type`, such as "human". Reads none of the messages before it.
std::optional<std::size_t> last_of_type(const List& messages, std::string_view type);

}  // namespace respool
