#include "models/chat_request.h"

#include <algorithm>
#include <cctype>
#include <span>
#include <unordered_map>
#include <vector>

#include <fmt/format.h>

#include "events/content.h"
#include "events/json_writer.h"

namespace respool {
namespace {

constexpr std::string_view kInterrupted = "The call was interrupted, and its result is not known.";

struct WireCall {
  std::string id;
  std::string_view name;
  std::string arguments;
};

std::string_view type_of(const Json& value) { return text_member(value, "type"); }

std::string_view role_of(const Json& message) {
  const std::string_view type = type_of(message);
  if (type == "human") return "user";
  if (type == "ai") return "assistant";
  return type == "system" || type == "tool" ? type : "";
}

Result<std::vector<Json>> read_messages(const List& list) {
  std::vector<Json> messages;
  messages.reserve(list.size());
  list.for_each(
      [&](const Blob& blob) { messages.push_back(blob.codec().empty() ? from_text(blob.bytes()) : Json()); });
  const auto bad = std::ranges::find(messages, std::string_view(), role_of);
  if (bad == messages.end()) return messages;
  return fail(Code::invalid_argument,
              fmt::format("message {} is not of type human, ai, system or tool", bad - messages.begin() + 1));
}

Json wire_block(const Json& block) {
  if (block.is_string()) return {{"type", "text"}, {"text", block}};
  if (type_of(block) == "text") return {{"type", "text"}, {"text", text_member(block, "text")}};
  if (type_of(block) != "image") return block;
  std::string url(text_member(block, "url"));
  if (const auto base64 = text_member(block, "base64"); !base64.empty()) {
    url = fmt::format("data:{};base64,{}", text_member(block, "mime_type"), base64);
  }
  return url.empty() ? block : Json{{"type", "image_url"}, {"image_url", {{"url", url}}}};
}

bool is_block(const Json& value) { return value.is_string() || !type_of(value).empty(); }

void write_content(JsonWriter& out, const Json& content) {
  out.key("content");
  if (content.is_string()) {
    out.json(content);
  } else if (!array_items(content).empty() && std::ranges::all_of(content, is_block)) {
    out.begin_array();
    for (const Json& block : content) out.json(wire_block(block));
    out.end_array();
  } else {
    out.text(content.is_null() ? "" : to_text(content));
  }
}

/// OpenAI refuses some names, and a refused message would fail every later turn of its thread.
void write_name(JsonWriter& out, const Json& message) {
  const std::string_view name = text_member(message, "name");
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  if (!name.empty() && name.size() <= 64 && std::ranges::all_of(name, is_plain)) out.key("name").text(name);
}

/// Invalid calls go with no arguments, because services that parse the history refuse broken JSON in it.
std::vector<WireCall> calls_of(const Json& message) {
  std::vector<WireCall> calls;
  for (const char* list : {"tool_calls", "invalid_tool_calls"}) {
    for (const Json& call : array_items(member(message, list))) {
      const std::string_view id = text_member(call, "id");
      const std::string_view name = text_member(call, "name");
      const Json& arguments = member(call, "args");
      calls.push_back({.id = id.empty() ? fmt::format("call_{}", calls.size()) : std::string(id),
                       .name = name.empty() ? "unknown" : name,
                       .arguments = arguments.is_object() ? to_text(arguments) : "{}"});
    }
  }
  return calls;
}

void write_reasoning(JsonWriter& out, const Json& kept) {
  if (const Json& text = member(kept, "reasoning_content"); text.is_string())
    out.key(text_member(kept, "reasoning_field") == "reasoning" ? "reasoning" : "reasoning_content")
        .json(text);
  if (const Json& details = member(kept, "reasoning_details"); details.is_array())
    out.key("reasoning_details").json(details);
}

/// An empty answer is left out. Some services refuse it, which would fail every later turn of its thread.
void write_answer(JsonWriter& out, const Json& message, const std::vector<WireCall>& calls,
                  WireOptions options) {
  const std::string text = text_of_content(member(message, "content"));
  if (text.empty() && calls.empty()) return;
  out.begin_object().key("role").text("assistant");
  write_name(out, message);
  if (text.empty()) {
    out.key("content").null();
  } else {
    out.key("content").text(text);
  }
  const Json nothing;
  const Json& kept = options.returns_reasoning ? member(message, "additional_kwargs") : nothing;
  write_reasoning(out, kept);
  if (!calls.empty()) {
    out.key("tool_calls").begin_array();
    for (const WireCall& call : calls) {
      out.begin_object().key("id").text(call.id).key("type").text("function").key("function").begin_object();
      out.key("name").text(call.name).key("arguments").text(call.arguments).end_object();
      if (const Json& extra = member(member(kept, "extra_content"), call.id); extra.is_object())
        out.key("extra_content").json(extra);
      out.end_object();
    }
    out.end_array();
  }
  out.end_object();
}

/// Results are looked for only up to the next answer, because some services use the same ids in each.
void write_results(JsonWriter& out, const std::vector<WireCall>& calls, std::span<const Json> later) {
  if (calls.empty()) return;
  std::unordered_map<std::string_view, const Json*> results;
  for (const Json& message : later) {
    if (type_of(message) == "ai") break;
    if (type_of(message) == "tool")
      results[text_member(message, "tool_call_id")] = &member(message, "content");
  }
  const Json interrupted = kInterrupted;
  for (const WireCall& call : calls) {
    const auto found = results.find(call.id);
    out.begin_object().key("role").text("tool").key("tool_call_id").text(call.id);
    write_content(out, found != results.end() ? *found->second : interrupted);
    out.end_object();
  }
}

void write_messages(JsonWriter& out, const std::string& system, std::span<const Json> messages,
                    WireOptions options) {
  out.key("messages").begin_array();
  if (!system.empty()) out.begin_object().key("role").text("system").key("content").text(system).end_object();
  for (std::size_t i = 0; i < messages.size(); ++i) {
    const Json& message = messages[i];
    const std::string_view role = role_of(message);
    if (role == "assistant") {
      const auto calls = calls_of(message);
      write_answer(out, message, calls, options);
      write_results(out, calls, messages.subspan(i + 1));
    } else if (role != "tool") {
      out.begin_object().key("role").text(role);
      write_name(out, message);
      write_content(out, member(message, "content"));
      out.end_object();
    }
  }
  out.end_array();
}

void write_tools(JsonWriter& out, std::span<const Json> tools) {
  if (tools.empty()) return;
  out.key("tools").begin_array();
  for (const Json& tool : tools) {
    out.begin_object().key("type").text("function").key("function").json(tool).end_object();
  }
  out.end_array();
}

/// The request's parameters win over the model's, and null takes a field away.
void write_parameters(JsonWriter& out, const ModelSettings& model, const ChatRequest& request,
                      WireOptions options) {
  Json fields = Json::object();
  if (options.stream) fields["stream_options"] = {{"include_usage", true}};
  if (model.extra_body.is_object()) fields.update(model.extra_body);
  if (request.parameters.is_object()) fields.update(request.parameters);
  for (const char* ours : {"model", "messages", "stream"}) fields.erase(ours);
  if (!request.tools.empty()) fields.erase("tools");
  if (!options.tool_choice.empty()) fields["tool_choice"] = options.tool_choice;
  if (options.stream) {
    fields["stream"] = true;
  } else {
    fields.erase("stream_options");
  }
  for (const auto& [name, value] : fields.get_ref<const Json::object_t&>()) {
    if (!value.is_null()) out.key(name).json(value);
  }
}

}  // namespace

Result<std::string> chat_request_body(const ModelSettings& model, const ChatRequest& request,
                                      WireOptions options) {
  RESPOOL_TRY(messages, read_messages(request.messages));
  JsonWriter out;
  out.begin_object().key("model").text(model.model);
  write_messages(out, request.system, messages, options);
  write_tools(out, array_items(request.tools));
  write_parameters(out, model, request, options);
  return out.end_object().take();
}

}  // namespace respool
