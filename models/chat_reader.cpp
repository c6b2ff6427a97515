#include "models/chat_reader.h"

#include <utility>

#include "events/content.h"
#include "models/failure_text.h"

namespace respool {
namespace {

constexpr std::string_view kBlankOrByteOrderMark = " \t\r\n\xEF\xBB\xBF";

/// A service that fails part of the way through an answer has sent status 200 by then.
Result<> check_choices(const Json& completion) {
  for (const Json& choice : array_items(member(completion, "choices"))) {
    if (!member(choice, "error").empty()) return fail(Code::model_failed, error_text(choice));
    const std::string_view reason = text_member(choice, "finish_reason");
    if (reason == "error" || reason == "abort" || reason == "insufficient_system_resource")
      return fail(Code::model_failed, "the service broke off its answer: " + std::string(reason));
  }
  return {};
}

}  // namespace

Result<> ChatReader::read(std::string_view bytes) {
  if (reply_.form == Form::events) return read_events(bytes);
  reply_.held += bytes;
  if (reply_.form == Form::json) return {};

  const std::size_t first = bytes.find_first_not_of(kBlankOrByteOrderMark);
  if (first == std::string_view::npos) return {};
  // A page of HTML is no JSON either, but is best reported as that.
  reply_.form =
      std::string_view("{[<").find(bytes[first]) != std::string_view::npos ? Form::json : Form::events;
  return reply_.form == Form::events ? read_events(std::exchange(reply_.held, {})) : Result<>();
}

Result<> ChatReader::finish() {
  if (reply_.form == Form::json) RESPOOL_CHECK(add(reply_.held, false));
  if (reply_.form == Form::events) {
    RESPOOL_CHECK(read_events("\n\n"));  // some services leave out the last blank line
    if (!reply_.saw_done && !reply_.answer.has_finish_reason()) {
      return fail(Code::model_failed, "the stream ended before the answer did");
    }
  }
  if (!reply_.answer.has_answer()) return fail(Code::model_failed, "the reply holds no answer");
  return {};
}

Result<> ChatReader::read_events(std::string_view bytes) {
  Result<> outcome;
  reply_.events.feed(bytes, [this, &outcome](const SseEvent& event) {
    if (!outcome || reply_.saw_done || event.data.empty()) return;
    if (event.data.starts_with("[DONE]")) {
      reply_.saw_done = true;
    } else if (event.type != "ping") {
      outcome = add(event.data, event.type == "error");
    }
  });
  return outcome;
}

/// Chunks begin with the same id, model and time, which cost more to parse than the token that follows.
Result<Json> ChatReader::parse_chunk(std::string_view json_text) {
  std::string& envelope = reply_.envelope;
  if (!envelope.empty() && json_text.starts_with(envelope))
    return parse_json(std::string("{").append(json_text.substr(envelope.size())));
  const std::size_t comma = json_text.find(R"(,"choices":)");
  const bool is_at_top = comma < json_text.find_first_of("{[", 1);
  if (is_at_top) envelope = json_text.substr(0, comma + 1);
  return parse_json(json_text);
}

Result<> ChatReader::add(std::string_view json_text, bool is_error) {
  const auto parsed = is_error ? parse_json(json_text) : parse_chunk(json_text);
  if (!parsed) {
    return fail(Code::model_failed, is_error
                                        ? std::string(json_text)
                                        : "the reply is not a chat completion: " + parsed.error().message);
  }
  if (is_error || !member(*parsed, "error").empty() || text_member(*parsed, "object") == "error") {
    return fail(Code::model_failed, error_text(*parsed));
  }
  RESPOOL_CHECK(check_choices(*parsed));
  Json chunk = reply_.answer.add(*parsed);
  if (on_chunk_ && !chunk.is_null()) {
    has_passed_on_ = true;
    on_chunk_(std::move(chunk));
  }
  return {};
}

}  // namespace respool
