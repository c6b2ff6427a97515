#include "memory/extraction/model_calls.h"

#include <fmt/format.h>

#include "events/content.h"
#include "events/limits.h"
#include "memory/json/model_text.h"

namespace respool {
namespace {

/// Models put JSON in a string, sometimes twice over or in a code fence.
Result<Json> unquoted(const Json& value) {
  if (!value.is_string()) return value;
  const auto& text = value.get_ref<const std::string&>();
  if (const auto parsed = parse_json(text)) return unquoted(*parsed);
  RESPOOL_TRY(found, json_in(text));
  if (found.size() == 1) return std::move(found.front());
  return fail(Code::extraction_failed, "it is not one JSON value");
}

ModelCall model_call(std::string_view id, std::string_view name, const Json& arguments) {
  ModelCall call{std::string(id), std::string(name), arguments};
  auto read = unquoted(arguments);
  if (read && read->is_object()) {
    call.arguments = std::move(*read);
  } else {
    call.problem = "its arguments are not a JSON object" + (read ? "" : ": " + read.error().message);
  }
  return call;
}

bool is_operation(const Json& value) {
  return member(value, "op").is_string() && member(value, "path").is_string();
}

/// {"name", "arguments"} and its usual variants, with nothing else, so that no document is taken for one.
std::optional<ModelCall> written_call(const Json& value) {
  const Json& call = member(value, "function").is_object() ? value["function"] : value;
  if (!member(call, "name").is_string()) return std::nullopt;
  for (const char* key : {"arguments", "args", "parameters"}) {
    if (call.contains(key) && call.size() == 2 + call.count("id") + call.count("type"))
      return model_call("", text_member(call, "name"), call[key]);
  }
  return std::nullopt;
}

void add_written(std::vector<ModelCall>& calls, const Json& value, std::string_view implied_tool) {
  const Json& first = value.is_array() && !value.empty() ? value.front() : value;
  if (auto call = written_call(value)) {
    calls.push_back(std::move(*call));
  } else if (is_operation(first) && !implied_tool.empty()) {
    calls.push_back(model_call("", kPatchTool, {{"patches", value}}));
  } else if (value.is_array()) {
    for (const Json& element : value) add_written(calls, element, implied_tool);
  } else if (value.contains("patches") && value.contains("json_doc_id")) {
    calls.push_back(model_call("", kPatchTool, value));
  } else if (value.is_object() && !implied_tool.empty()) {
    calls.push_back(model_call("", value.contains("patches") ? kPatchTool : implied_tool, value));
  }
}

}  // namespace

Result<> check_not_cut_off(const Json& answer) {
  const std::string_view ending = text_member(member(answer, "response_metadata"), "finish_reason");
  if (ending == "content_filter")
    return fail(Code::extraction_failed, "the answer was cut off by the service's content filter");
  if (ending == "length" || ending == "model_length")
    return fail(Code::extraction_failed, "the answer was cut off at the model's limit of tokens");
  return {};
}

Result<std::vector<ModelCall>> calls_in(const Json& answer, std::string_view implied_tool) {
  RESPOOL_CHECK(check_not_cut_off(answer));
  std::vector<ModelCall> calls;
  for (const char* list : {"tool_calls", "invalid_tool_calls"}) {
    for (const Json& call : array_items(member(answer, list)))
      calls.push_back(model_call(text_member(call, "id"), text_member(call, "name"), member(call, "args")));
  }
  if (calls.empty()) {
    RESPOOL_TRY(written, json_in(text_of_content(member(answer, "content"))));
    for (const Json& value : written) add_written(calls, value, implied_tool);
  }
  if (calls.size() <= kMaxExtractorCalls) return calls;
  return fail(Code::extraction_failed, fmt::format("the answer has over {} calls", kMaxExtractorCalls));
}

std::string document_id_in(const ModelCall& call) {
  const Json& id = member(call.arguments, "json_doc_id");
  return id.is_number() ? to_text(id) : std::string(text_member(call.arguments, "json_doc_id"));
}

Result<Json> patch_in(const ModelCall& call) {
  auto patch = unquoted(member(call.arguments, "patches"));
  if (patch && patch->is_array()) return patch;
  if (patch && is_operation(*patch)) return Json::array({*patch});
  return fail(Code::extraction_failed, R"("patches" is not a list of JSON Patch operations)" +
                                           (patch ? "" : ": " + patch.error().message));
}

}  // namespace respool
