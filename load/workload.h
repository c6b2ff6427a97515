#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "http/client.h"

namespace respool::load {

struct Utterance {
  std::string text;
  std::optional<double> at;  // seconds, from any origin that all conversations share
};

using Conversation = std::vector<Utterance>;

/// What each user says. Users and turns count from 0.
struct Workload {
  std::vector<Conversation> conversations;  // none of them empty; with none, text is generated
  std::size_t message_bytes = 200;          // of generated text

  /// The same at every call, so that loads can be compared. Conversations start over when they run out.
  std::string text(std::size_t user, std::size_t turn) const;
};

/// One for each line of a JSON Lines file: `{"messages": [...]}`, where a message is a string or
/// `{"role", "content", "at"}`. Strings and the roles "user" and "human" are played; the rest is skipped.
/// An error names the line.
Result<std::vector<Conversation>> read_conversations(const std::filesystem::path& file);

/// What users said in the newest `threads` of an Agent Server, with the times of their runs. It only reads.
Result<std::vector<Conversation>> recorded_conversations(http::Client& source, std::size_t threads);

}  // namespace respool::load
