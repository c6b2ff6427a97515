#pragma once

#include <cstdint>
#include <string>

#include "events/sse.h"
#include "models/answer_builder.h"
#include "models/chat_client.h"

namespace respool {

/// Reads a chat completion. Its first bytes tell JSON from an event stream, since a service may send
/// either whatever was asked for, and under any content type.
class ChatReader : public ReplyReader {
 public:
  /// `on_chunk` may be empty.
  explicit ChatReader(ChunkCallback on_chunk) : on_chunk_(std::move(on_chunk)) {}

  void restart() override { reply_ = {}; }
  Result<> read(std::string_view bytes) override;
  Result<> finish() override;
  bool has_passed_on() const override { return has_passed_on_; }
  bool has_everything() const override { return reply_.saw_done; }

  /// Requires that `finish` succeeded.
  Json take_message() { return std::move(reply_.answer).build(); }

 private:
  enum class Form : std::uint8_t { unknown, json, events };

  struct Reply {
    Form form = Form::unknown;
    std::string held;  // all of a JSON reply; of a stream, the bytes that came before its form was known
    SseParser events;
    std::string envelope;  // of the last chunk that was parsed whole: its members ahead of "choices"
    AnswerBuilder answer;
    bool saw_done = false;
  };

  Result<> read_events(std::string_view bytes);
  Result<Json> parse_chunk(std::string_view json_text);
  Result<> add(std::string_view json_text, bool is_error);

  ChunkCallback on_chunk_;
  bool has_passed_on_ = false;
  Reply reply_;
};

}  // namespace respool
