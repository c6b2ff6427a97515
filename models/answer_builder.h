#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "events/json.h"

namespace respool {

/// Puts together an "ai" message from a chat completion, or from the chunks of a streamed one.
class AnswerBuilder {
 public:
  /// Adds a completion or a chunk. Returns what it added as a partial message, or null if that is nothing
  /// a reader would see.
  Json add(const Json& completion);

  bool has_answer() const { return has_answer_; }
  bool has_finish_reason() const { return !finish_reason_.empty(); }

  /// The whole message. Every tool call has an id of its own, and arguments that are not a JSON object
  /// put their call under "invalid_tool_calls". What the service wants back with the message in later
  /// requests is in "additional_kwargs".
  Json build() &&;

 private:
  struct ToolCall {
    std::string id;
    std::string id_as_sent;
    std::string name;
    std::string arguments;
    Json extra_content;  // Gemini's signature of the thoughts behind the call
  };

  Json add_delta(const Json& delta, bool is_whole);
  void add_reasoning(const Json& delta, Json& chunk);
  Json add_fragment(const Json& fragment, bool is_whole);
  std::optional<std::size_t> call_continued_by(const Json& fragment) const;
  std::size_t start_call(const Json& fragment);
  Result<Json> arguments_of(const ToolCall& call) const;

  bool has_answer_ = false;
  std::string content_;
  std::optional<std::string> reasoning_;
  bool is_reasoning_content_ = false;  // or the service's name for it is "reasoning"
  Json encrypted_reasoning_;
  std::vector<ToolCall> calls_;
  std::map<std::int64_t, std::size_t> call_at_index_;
  std::set<std::string> ids_;
  std::string model_name_;
  std::string finish_reason_;
  Json usage_;
};

}  // namespace respool
