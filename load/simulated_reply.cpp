#include "load/simulated_reply.h"

#include <algorithm>
#include <ctime>

#include <fmt/compile.h>

#include "events/ids.h"
#include "events/json_writer.h"
#include "load/schema_example.h"
#include "load/text.h"

namespace respool::load {
namespace {

constexpr std::string_view kLabel = "[simulated] ";
constexpr std::size_t kReplyBytes = 200;
constexpr std::size_t kTokenBytes = 10;

/// The function that the request forces a call of, or nullptr.
Result<const Json*> forced_function(const Json& request) {
  const Json& choice = member(request, "tool_choice");
  if (choice != "required" && !choice.is_object()) return nullptr;
  const std::string_view wanted = text_member(member(choice, "function"), "name");
  for (const Json& tool : member(request, "tools")) {
    const Json& function = member(tool, "function");
    const std::string_view name = text_member(function, "name");
    if (!name.empty() && (wanted.empty() || name == wanted)) return &function;
  }
  return fail(Code::invalid_argument, "tool_choice asks for a tool that is not in tools");
}

std::string arguments_for(const Json& function) {
  const Json arguments = example_of(member(function, "parameters"));
  return arguments.is_object() ? to_text(arguments) : "{}";
}

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

}  // namespace

Result<SimulatedReply> SimulatedReply::to(std::string_view request_body) {
  RESPOOL_TRY(request, parse_json(request_body));
  if (!member(request, "messages").is_array())
    return fail(Code::invalid_argument, "messages must be an array");
  RESPOOL_TRY(function, forced_function(request));

  SimulatedReply reply;
  reply.is_streamed_ = member(request, "stream") == true;
  reply.streams_usage_ = member(member(request, "stream_options"), "include_usage") == true;
  reply.prompt_tokens_ = request_body.size() / kTokenBytes;
  reply.id_ = Stamp::fresh().uuid();
  reply.envelope_ =
      fmt::format(R"("id":"chatcmpl-{}","object":"chat.completion{}","created":{},"model":"{}")", reply.id_,
                  reply.is_streamed_ ? ".chunk" : "", std::time(nullptr), kSimulatedModel);
  if (function) {
    reply.tool_ = text_member(*function, "name");
    reply.text_ = arguments_for(*function);
  } else {
    reply.text_ = kLabel;
    reply.text_ += generate_text(std::hash<std::string_view>()(request_body), kReplyBytes - kLabel.size());
  }
  reply.cut_into_tokens();
  return reply;
}

void SimulatedReply::cut_into_tokens() {
  for (std::size_t end = 0; end < text_.size();) {
    end = std::min(end + kTokenBytes, text_.size());
    while (continues_character(text_[end])) ++end;
    token_ends_.push_back(end);
  }
}

std::string SimulatedReply::whole() const {
  return fmt::format(R"({{{},"choices":[{{"index":0,"message":{},"finish_reason":"{}"}}],"usage":{}}})",
                     envelope_, message(text_, true), finish_reason(), usage());
}

std::string SimulatedReply::chunk(std::size_t index) const {
  const std::size_t start = index == 0 ? 0 : token_ends_[index - 1];
  const std::string_view token = std::string_view(text_).substr(start, token_ends_[index] - start);
  return fmt::format(FMT_COMPILE(R"({{{},"choices":[{{"index":0,"delta":{},"finish_reason":null}}]}})"),
                     envelope_, message(token, index == 0));
}

std::vector<std::string> SimulatedReply::closing_chunks() const {
  std::vector<std::string> chunks;
  chunks.push_back(fmt::format(R"({{{},"choices":[{{"index":0,"delta":{{}},"finish_reason":"{}"}}]}})",
                               envelope_, finish_reason()));
  if (streams_usage_) chunks.push_back(fmt::format(R"({{{},"choices":[],"usage":{}}})", envelope_, usage()));
  chunks.emplace_back("[DONE]");
  return chunks;
}

std::string SimulatedReply::message(std::string_view text, bool is_first) const {
  JsonWriter out;
  out.begin_object();
  if (is_first) out.key("role").text("assistant");
  if (tool_.empty()) return out.key("content").text(text).end_object().take();

  out.key("content").null().key("tool_calls").begin_array().begin_object();
  if (is_streamed_) out.key("index").number(0);
  if (is_first) out.key("id").text("call_" + id_).key("type").text("function");
  out.key("function").begin_object();
  if (is_first) out.key("name").text(tool_);
  return out.key("arguments").text(text).end_object().end_object().end_array().end_object().take();
}

std::string SimulatedReply::usage() const {
  return fmt::format(R"({{"prompt_tokens":{},"completion_tokens":{},"total_tokens":{}}})", prompt_tokens_,
                     tokens(), prompt_tokens_ + tokens());
}

}  // namespace respool::load
