#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "events/error.h"
#include "load/simulator/script.h"

namespace respool::load {

/// The name that every simulated answer gives as its model.
inline constexpr std::string_view kSimulatedModel = "respool-simulator";

/// What the simulator says.
struct ReplyOptions {
  std::size_t tokens = 20;  // of made-up text
  double tool_rate = 0;     // how often a tool that is offered but not forced is called
  ReplyScript script;
};

/// An answer to one chat completion request, in OpenAI's shapes: the script's, or else a tool call or JSON
/// made to fit the schema that the request names, or else made-up text that starts with "[simulated]".
/// A token is ten bytes of a reply, or four of a prompt.
class SimulatedReply {
 public:
  /// Unless a script uses `number`, the same request gets the same text.
  static Result<SimulatedReply> to(std::string_view request_body, const ReplyOptions& options,
                                   std::size_t number);

  std::size_t prompt_tokens() const { return prompt_tokens_; }
  bool is_streamed() const { return is_streamed_; }
  std::size_t tokens() const { return token_ends_.size(); }

  /// The body of an answer that is not streamed.
  std::string whole() const;
  /// The event that carries token `index`.
  std::string chunk(std::size_t index) const;
  /// The events that follow the last token.
  std::vector<std::string> closing_chunks() const;

 private:
  Result<> make_up(const Json& request, const ReplyOptions& options, std::uint64_t seed);
  void cut_into_tokens();
  std::string message(std::string_view text, bool is_first) const;
  std::string usage() const;
  std::string_view finish_reason() const { return tool_.empty() ? "stop" : "tool_calls"; }

  std::string id_;
  std::string envelope_;  // the members that every chunk repeats
  std::string tool_;
  std::string text_;  // the content, or the tool's arguments
  std::vector<std::size_t> token_ends_;
  std::size_t prompt_tokens_ = 0;
  bool is_streamed_ = false;
  bool streams_usage_ = false;
};

}  // namespace respool::load
