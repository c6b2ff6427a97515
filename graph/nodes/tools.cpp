#include "graph/nodes/tools.h"

#include <algorithm>

#include <fmt/format.h>

#include "events/fields.h"
#include "graph/nodes/trim.h"

namespace respool {
namespace {

struct ToolCall {
  std::string id;
  ToolRequest request;
  std::string refusal;  // why it is not made, if it is not
};

std::string refusal_of(const Json& call, bool is_invalid, const Names& tools) {
  const std::string_view name = text_member(call, "name");
  if (std::ranges::find(tools, name) == tools.end()) {
    return fmt::format("there is no tool \"{}\"{}", name, hint(name, tools));
  }
  if (is_invalid && !text_member(call, "error").empty()) return std::string(text_member(call, "error"));
  const Json& arguments = member(call, "args");
  const bool is_usable = !is_invalid && (arguments.is_object() || arguments.is_null());
  return is_usable ? "" : "the arguments must be a JSON object";
}

std::vector<ToolCall> calls_of(const Json& message, const Names& tools) {
  std::vector<ToolCall> calls;
  for (const std::string_view list : {"tool_calls", "invalid_tool_calls"}) {
    for (const Json& call : member(message, list)) {
      const std::string id(text_member(call, "id"));
      const Json& arguments = member(call, "args");
      // A call without an id is numbered as the chat client will number it.
      calls.push_back(
          {id.empty() ? fmt::format("call_{}", calls.size()) : id,
           {std::string(text_member(call, "name")), arguments.is_null() ? Json::object() : arguments},
           refusal_of(call, list != "tool_calls", tools)});
    }
  }
  return calls;
}

/// A person may have answered some of the calls while the run was paused.
std::vector<ToolCall> open_calls(const List& messages, const Names& tools) {
  const auto asking = last_of_type(messages, "ai");
  if (!asking) return {};
  std::vector<ToolCall> calls = calls_of(json_of(messages.at(*asking)), tools);
  messages.slice(*asking + 1, messages.size()).for_each([&](const Blob& later) {
    const Json message = json_of(later);
    std::erase_if(calls,
                  [&](const ToolCall& call) { return call.id == text_member(message, "tool_call_id"); });
  });
  return calls;
}

Json answer_to(const ToolCall& call, const Result<std::string>& result) {
  return {{"type", "tool"},
          {"tool_call_id", call.id},
          {"name", call.request.name},
          {"content", result ? *result : "Error: " + result.error().message},
          {"status", result ? "success" : "error"}};
}

}  // namespace

NodeFunction tools_node(Names tools, std::string channel) {
  return [tools = std::move(tools), channel = std::move(channel)](const State& state, Runtime& runtime) {
    const std::vector<ToolCall> calls = open_calls(state.list(channel), tools);
    std::vector<ToolRequest> requests;
    for (const ToolCall& call : calls) {
      if (call.refusal.empty()) requests.push_back({call.request.name, call.request.arguments, call.id});
    }
    const auto results = runtime.call_tools(std::move(requests));
    auto result = results.begin();
    Command command;
    for (const ToolCall& call : calls) {
      command.update[channel].push_back(
          answer_to(call, call.refusal.empty() ? *result++ : fail(Code::invalid_argument, call.refusal)));
    }
    return command;
  };
}

bool has_tool_calls(const State& state, std::string_view channel) {
  const Json message = state.last(channel);
  return !member(message, "tool_calls").empty() || !member(message, "invalid_tool_calls").empty();
}

Router tools_or_end(std::string node, std::string channel) {
  return [node = std::move(node), channel = std::move(channel)](const State& state, Runtime&) {
    return Destinations{has_tool_calls(state, channel) ? node : kEnd};
  };
}

}  // namespace respool
