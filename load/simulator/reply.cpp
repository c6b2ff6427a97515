#include "load/simulator/reply.h"

#include <algorithm>
#include <ctime>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/compile.h>

#include "events/ids.h"
#include "events/json_writer.h"
#include "load/simulator/schema_example.h"
#include "load/text.h"

namespace respool::load {
namespace {

constexpr std::string_view kLabel = "[simulated] ";
constexpr std::size_t kTokenBytes = 10;
constexpr std::size_t kPromptTokenBytes = 4;  // about what English takes

/// The bytes of names and strings, so that the count does not depend on how a client lays out its JSON.
std::size_t text_bytes(const Json& value) {
  if (value.is_string()) return value.get_ref<const std::string&>().size();
  if (!value.is_structured()) return 1;
  std::size_t bytes = 0;
  for (auto part = value.begin(); part != value.end(); ++part)
    bytes += text_bytes(*part) + (value.is_object() ? part.key().size() : 0);
  return bytes;
}

/// The function to call, or nullptr. A tool's result is answered with text, so an agent's loop ends.
Result<const Json*> chosen_function(const Json& request, double tool_rate, std::uint64_t seed) {
  const Json& choice = member(request, "tool_choice");
  if (choice == "required" || choice.is_object()) {
    const Json* forced = offered_function(request, text_member(member(choice, "function"), "name"));
    if (!forced) return fail(Code::invalid_argument, "tool_choice asks for a tool that is not in tools");
    return forced;
  }
  constexpr std::uint64_t kLots = 1'000'000;
  const Json& tools = member(request, "tools");
  const bool may_call = tools.is_array() && !tools.empty() && choice != "none" &&
                        text_member(request["messages"].back(), "role") != "tool";
  if (!may_call || static_cast<double>(seed % kLots) >= tool_rate * kLots) return nullptr;
  return &member(tools[seed / kLots % tools.size()], "function");
}

std::string object_fitting(const Json& schema, std::uint64_t seed) {
  const Json value = example_of(schema, seed);
  return value.is_object() ? to_text(value) : "{}";
}

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

}  // namespace

Result<SimulatedReply> SimulatedReply::to(std::string_view request_body, const ReplyOptions& options,
                                          std::size_t number) {
  RESPOOL_TRY(request, parse_json(request_body));
  const Json& messages = member(request, "messages");
  if (!messages.is_array() || messages.empty())
    return fail(Code::invalid_argument, "messages must be an array that is not empty");

  SimulatedReply reply;
  reply.is_streamed_ = member(request, "stream") == true;
  reply.streams_usage_ = member(member(request, "stream_options"), "include_usage") == true;
  reply.prompt_tokens_ = text_bytes(request) / kPromptTokenBytes;
  reply.id_ = Stamp::fresh().uuid();
  reply.envelope_ =
      fmt::format(R"("id":"chatcmpl-{}","object":"chat.completion{}","created":{},"model":"{}")", reply.id_,
                  reply.is_streamed_ ? ".chunk" : "", std::time(nullptr), kSimulatedModel);
  if (const ScriptedRule* rule = rule_for(options.script, request)) {
    if (rule->is_call) reply.tool_ = rule->tool;
    reply.text_ = boost::replace_all_copy(rule->text, "{{n}}", std::to_string(number));
  } else {
    RESPOOL_CHECK(reply.make_up(request, options, std::hash<std::string_view>()(request_body)));
  }
  reply.cut_into_tokens();
  return reply;
}

Result<> SimulatedReply::make_up(const Json& request, const ReplyOptions& options, std::uint64_t seed) {
  RESPOOL_TRY(function, chosen_function(request, options.tool_rate, seed));
  const Json& format = member(request, "response_format");
  if (function) {
    tool_ = text_member(*function, "name");
    text_ = object_fitting(member(*function, "parameters"), seed);
  } else if (text_member(format, "type").starts_with("json")) {
    text_ = object_fitting(member(member(format, "json_schema"), "schema"), seed);
  } else {
    text_ = kLabel;
    text_ += generate_text(seed, std::max(options.tokens * kTokenBytes, kLabel.size()) - kLabel.size());
  }
  return {};
}

void SimulatedReply::cut_into_tokens() {
  if (text_.empty()) token_ends_.push_back(0);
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
