#pragma once

#include "graph/nodes/trim.h"
#include "graph/nodes/variables.h"
#include "memory/extraction/rules.h"

namespace respool {

struct ModelNode {
  /// Holds the conversation and takes the answer.
  std::string channel = "messages";
  /// The channel's reducer. `messages` takes the whole answer. `append` is a list of plain strings that
  /// alternate between the user and the model and end with the user's. Any other takes the answer's text.
  Reducer reducer = Reducer::messages;
  std::string model;  // a name from the settings; empty for the default
  Template system;
  Template prompt;     // if given, it is sent as the only message, in place of the conversation
  MemoryItems memory;  // for the templates
  Names tools;         // declared in the settings
  Json parameters;     // further fields of the request, such as "temperature"
  Budget trim;         // of what is sent; the channel keeps everything
};

/// A node that asks a model once. Like every node of this folder it never blocks, so add it as `quick`.
NodeFunction model_node(ModelNode node);

/// What that node would send.
ChatRequest model_request(const ModelNode& node, const State& state, Runtime& runtime);

/// Structured output: one valid document of a type of `rules`, in answer to `request`, which has no tools. An
/// invalid one is sent back for repair, up to the rules' attempts; then this throws `extraction_failed`.
Json ask_for_document(Runtime& runtime, const ChatRequest& request, ExtractorRules rules);

}  // namespace respool
