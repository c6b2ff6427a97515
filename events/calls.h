#pragma once

#include <string>

#include "events/job_events.h"
#include "events/json.h"
#include "events/list.h"

// What a node or a job can ask of an outside service. graph/ and memory/ write these; models/ sends them.
namespace respool {

/// Messages are flat JSON objects, as the Agent Server has them:
///   {"id", "type": "human" | "ai" | "system" | "tool", "content": text or content blocks, "name"}
///   "ai" adds "tool_calls": [{"id", "name", "args": {...}, "type": "tool_call"}],
///     "invalid_tool_calls": [{"id", "name", "args": text, "error"}],
///     "additional_kwargs": {"reasoning_content"}, "usage_metadata": {"input_tokens", "output_tokens",
///     "total_tokens"} and "response_metadata": {"model_name", "finish_reason"}
///   "tool" adds "tool_call_id" and "status"
struct ChatRequest {
  std::string model;   // a name from the settings; empty for the default model
  std::string system;  // sent ahead of the messages unless empty
  List messages;
  Json tools;               // null, or [{"name", "description", "parameters": a JSON Schema}]
  bool must_call = false;   // ask the service to force a tool call, where it can
  Json parameters;          // null, or further body fields such as "temperature"
  std::string traceparent;  // sent as that header unless empty
};

/// Of the call that gave `answer`, which is null if it failed.
inline ModelUse use_of(const Json& answer) {
  const auto count = [&usage = member(answer, "usage_metadata")](std::string_view key) {
    return member(usage, key).is_number_integer() ? member(usage, key).get<std::uint64_t>() : 0;
  };
  return {1, count("input_tokens"), count("output_tokens")};
}

/// One call of a tool that the settings declare.
struct ToolRequest {
  std::string name;
  Json arguments;
  std::string call_id;  // of the model's call that it answers, if any
};

}  // namespace respool
