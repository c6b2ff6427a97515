#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "events/fields.h"

namespace respool::load {

/// A reply that the simulator gives in place of a made-up one.
struct ScriptedRule {
  std::string tool;      // if set, the request must offer it
  std::string contains;  // if set, some text in the request must hold it
  bool is_call = false;  // whether `text` is the arguments of a call of `tool`
  std::string text;      // "{{n}}" in it stands for the request's number
  std::string last;      // if set, the request's last message must hold it
};

using ReplyScript = std::vector<ScriptedRule>;

/// Reads a JSON array of `{"tool", "contains", "last", "arguments" or "content"}`.
Result<ReplyScript> read_reply_script(const std::filesystem::path& file);
/// The same from the member "rules".
ReplyScript read_reply_rules(Fields& fields);

/// The first rule whose conditions hold for a chat completion request that has messages, or nullptr.
const ScriptedRule* rule_for(const ReplyScript& script, const Json& request);

/// The function that `request` offers under `name`, or its first if `name` is empty, or nullptr.
const Json* offered_function(const Json& request, std::string_view name);

}  // namespace respool::load
