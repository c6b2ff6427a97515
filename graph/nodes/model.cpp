#include "graph/nodes/model.h"

#include <fmt/format.h>

#include "graph/messages.h"
#include "memory/extraction/extractor.h"

namespace respool {
namespace {

/// It has no id, so that its bytes are the same, and stored once, in every request that holds it.
Blob message_of(std::string_view type, std::string_view content_json) {
  return Blob(fmt::format(R"({{"type":"{}","content":{}}})", type, content_json));
}

List alternating_messages(const List& texts, const std::string& channel) {
  std::vector<Blob> messages;
  texts.for_each([&](const Blob& text) {
    if (!text.bytes().starts_with('"')) {
      throw NodeError(
          {Code::invalid_argument, fmt::format("channel \"{}\" must hold only strings", channel)});
    }
    const bool is_users = (texts.size() - messages.size()) % 2 == 1;
    messages.push_back(message_of(is_users ? "human" : "ai", text.bytes()));
  });
  return List(messages);
}

List messages_for(const ModelNode& node, const State& state, const Lookup& variables) {
  if (!node.prompt.empty()) {
    const Blob prompt = message_of("human", to_text(node.prompt.render(variables)));
    return List({&prompt, 1});
  }
  const List window = trim_messages(state.list(node.channel), node.trim);
  if (window.empty() && node.system.empty()) {
    throw NodeError({Code::invalid_argument,
                     fmt::format("there is nothing to answer, as channel \"{}\" is empty", node.channel)});
  }
  return node.reducer == Reducer::append ? alternating_messages(window, node.channel) : window;
}

Result<Json> answer_to(ChatRequest request, Runtime& runtime) try {
  return runtime.chat(std::move(request));
} catch (const NodeError& error) {
  return fail(error.code, error.what());
}

Json write_of(Reducer reducer, Json answer) {
  if (reducer == Reducer::messages) return answer;
  return reducer == Reducer::append ? Json::array({text_of(answer)}) : Json(text_of(answer));
}

}  // namespace

ChatRequest model_request(const ModelNode& node, const State& state, Runtime& runtime) {
  const Lookup variables = variables_of(state, runtime, node.memory);
  return {.model = node.model,
          .system = node.system.render(variables),
          .messages = messages_for(node, state, variables),
          .tools = node.tools.empty() ? Json() : runtime.tools(node.tools),
          .parameters = node.parameters};
}

Json ask_for_document(Runtime& runtime, const ChatRequest& request, ExtractorRules rules) {
  rules.tool_choice = "any";
  rules.is_single = true;
  rules.instructions = request.system;
  rules.model = request.model;
  rules.parameters = request.parameters;
  Extractor extractor =
      Extractor::of({std::make_shared<ExtractorRules>(std::move(rules)), request.messages}).value();
  while (!extractor.is_over()) extractor.take(answer_to(extractor.request(), runtime));
  Extracted result = extractor.result();
  if (result.error) throw NodeError(*result.error);
  return std::move(result.documents.at(0).value);
}

NodeFunction model_node(ModelNode node) {
  return [node = std::move(node)](const State& state, Runtime& runtime) {
    Json answer = runtime.chat(model_request(node, state, runtime));
    Command command;
    command.update[node.channel] = write_of(node.reducer, std::move(answer));
    return command;
  };
}

}  // namespace respool
