#include "models/answer_builder.h"

#include <random>

#include <fmt/format.h>

#include "events/content.h"

namespace respool {
namespace {

std::int64_t integer_member(const Json& object, std::string_view key, std::int64_t fallback = 0) {
  const Json& value = member(object, key);
  return value.is_number_integer() ? value.get<std::int64_t>() : fallback;
}

std::string new_call_id() {
  thread_local std::mt19937_64 random{(std::uint64_t{std::random_device{}()} << 32U) |
                                      std::random_device{}()};
  return fmt::format("call_{:016x}", random());
}

Json usage_metadata(const Json& usage) {
  const auto input = static_cast<std::uint32_t>(integer_member(usage, "prompt_tokens"));
  const auto output = static_cast<std::uint32_t>(integer_member(usage, "completion_tokens"));
  return {{"input_tokens", input},
          {"output_tokens", output},
          {"total_tokens", integer_member(usage, "total_tokens", std::int64_t{input} + output)}};
}

}  // namespace

Json AnswerBuilder::add(const Json& completion) {
  if (model_name_.empty()) model_name_ = text_member(completion, "model");
  if (const Json& usage = member(completion, "usage"); usage.is_object()) usage_ = usage_metadata(usage);
  for (const Json& choice : array_items(member(completion, "choices"))) {
    if (integer_member(choice, "index") != 0) continue;
    if (const auto reason = text_member(choice, "finish_reason"); !reason.empty()) finish_reason_ = reason;
    if (const Json& delta = member(choice, "delta"); delta.is_object()) return add_delta(delta, false);
    if (const Json& message = member(choice, "message"); message.is_object()) return add_delta(message, true);
  }
  return nullptr;
}

Json AnswerBuilder::add_delta(const Json& delta, bool is_whole) {
  has_answer_ = true;
  Json chunk;

  add_reasoning(delta, chunk);
  for (const Json& fragment : array_items(member(delta, "tool_calls"))) {
    chunk["tool_call_chunks"].push_back(add_fragment(fragment, is_whole));
  }

  std::string text = text_of_content(member(delta, "content"));
  text += text_member(delta, "refusal");
  content_ += text;
  if (!text.empty() || !chunk.is_null()) chunk["content"] = std::move(text);
  return chunk;
}

void AnswerBuilder::add_reasoning(const Json& delta, Json& chunk) {
  for (const Json& detail : array_items(member(delta, "reasoning_details"))) {
    if (text_member(detail, "type") == "reasoning.encrypted") encrypted_reasoning_.push_back(detail);
  }
  const Json& standard = member(delta, "reasoning_content");
  const Json& reasoning = standard.is_string() ? standard : member(delta, "reasoning");
  if (!reasoning.is_string()) return;
  is_reasoning_content_ = is_reasoning_content_ || standard.is_string();
  const auto& text = reasoning.get_ref<const std::string&>();
  if (!reasoning_) reasoning_.emplace();
  *reasoning_ += text;
  if (!text.empty()) chunk["additional_kwargs"]["reasoning_content"] = text;
}

Json AnswerBuilder::add_fragment(const Json& fragment, bool is_whole) {
  const auto continued = is_whole ? std::nullopt : call_continued_by(fragment);
  const std::size_t index = continued ? *continued : start_call(fragment);
  ToolCall& call = calls_[index];

  const Json& function = member(fragment, "function");
  std::string_view name = text_member(function, "name");
  if (name == call.name) name = {};  // some services repeat it in every fragment
  call.name += name;
  const Json& sent = member(function, "arguments");
  std::string arguments =
      sent.is_structured() ? to_text(sent) : std::string(text_member(function, "arguments"));
  call.arguments += arguments;
  if (const Json& extra = member(fragment, "extra_content"); extra.is_object()) call.extra_content = extra;

  return {{"type", "tool_call_chunk"},
          {"index", index},
          {"id", continued ? Json() : Json(call.id)},
          {"name", text_or_null(name)},
          {"args", std::move(arguments)}};
}

// Some services give no index, or index 0 to every call. There, a name with a new id starts the next call.
std::optional<std::size_t> AnswerBuilder::call_continued_by(const Json& fragment) const {
  const auto found = call_at_index_.find(integer_member(fragment, "index"));
  if (found == call_at_index_.end()) return std::nullopt;
  const ToolCall& call = calls_[found->second];
  const std::string_view id = text_member(fragment, "id");
  const bool is_named = !text_member(member(fragment, "function"), "name").empty();
  const bool has_new_id = id.empty() ? !fragment.contains("index") : id != call.id_as_sent;
  if (is_named && has_new_id && !call.name.empty()) return std::nullopt;
  return found->second;
}

std::size_t AnswerBuilder::start_call(const Json& fragment) {
  const std::string id(text_member(fragment, "id"));
  const bool is_usable = !id.empty() && ids_.insert(id).second;
  calls_.push_back({.id = is_usable ? id : new_call_id(), .id_as_sent = id});
  return call_at_index_[integer_member(fragment, "index")] = calls_.size() - 1;
}

Result<Json> AnswerBuilder::arguments_of(const ToolCall& call) const {
  if (call.name.empty()) return fail(Code::invalid_argument, "the call names no tool");
  if (call.arguments.find_first_not_of(" \t\r\n") == std::string::npos) {
    const bool is_cut_off =
        finish_reason_ == "length" || finish_reason_ == "model_length" || finish_reason_ == "content_filter";
    if (!is_cut_off || &call != &calls_.back()) return Json::object();
    return fail(Code::invalid_argument, "the answer was cut off before the call's arguments");
  }
  RESPOOL_TRY(arguments, parse_json(call.arguments));
  if (!arguments.is_object()) return fail(Code::invalid_argument, "the arguments are not a JSON object");
  return std::move(arguments);
}

Json AnswerBuilder::build() && {
  Json message = {{"type", "ai"}, {"content", std::move(content_)}};
  for (const ToolCall& call : calls_) {
    Json entry = {{"id", call.id}, {"name", call.name}};
    if (!call.extra_content.is_null())
      message["additional_kwargs"]["extra_content"][call.id] = call.extra_content;
    if (auto arguments = arguments_of(call)) {
      entry["type"] = "tool_call";
      entry["args"] = std::move(*arguments);
      message["tool_calls"].push_back(std::move(entry));
    } else {
      entry["type"] = "invalid_tool_call";
      entry["args"] = call.arguments;
      entry["error"] = arguments.error().message;
      message["invalid_tool_calls"].push_back(std::move(entry));
    }
  }
  if (reasoning_ && !is_reasoning_content_) message["additional_kwargs"]["reasoning_field"] = "reasoning";
  if (reasoning_) message["additional_kwargs"]["reasoning_content"] = std::move(*reasoning_);
  if (!encrypted_reasoning_.is_null())
    message["additional_kwargs"]["reasoning_details"] = std::move(encrypted_reasoning_);
  if (!usage_.is_null()) message["usage_metadata"] = std::move(usage_);
  if (!model_name_.empty()) message["response_metadata"]["model_name"] = std::move(model_name_);
  if (!finish_reason_.empty()) message["response_metadata"]["finish_reason"] = std::move(finish_reason_);
  return message;
}

}  // namespace respool
