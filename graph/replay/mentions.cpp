#include "graph/replay/mentions.h"

#include <algorithm>

#include "graph/messages.h"
#include "memory/search/words.h"

namespace respool {
namespace {

/// What a message says about itself, and not to anyone.
bool is_bookkeeping(std::string_view key) {
  return key == "id" || key == "type" || key == "tool_call_id" || key == "response_metadata";
}

class Mentions {
 public:
  explicit Mentions(std::string_view text) : wanted_(folded(text)) {}

  bool in(const ThreadEvent& event) const {
    if (const auto* queued = std::get_if<RunQueued>(&event)) {
      const auto in_write = [this](const Write& write) { return in(write.value); };
      return std::ranges::any_of(queued->run.input.value_or(queued->run.update), in_write) ||
             in(Value{.blob = queued->run.resume});
    }
    // A subgraph begins with a copy of the conversation.
    if (const auto* saved = std::get_if<CheckpointSaved>(&event); saved && saved->header.at.ns.empty())
      return std::ranges::any_of(saved->deltas, [this](const Delta& delta) { return in(delta.value); });
    const auto* call = std::get_if<EffectRecorded>(&event);
    const bool is_answer =
        call && (call->key.kind == EffectKind::model || call->key.kind == EffectKind::tool);
    return is_answer && in(Value{.blob = call->effect.result});
  }

 private:
  bool in(const Value& value) const {
    const auto is_json = [](const Blob& blob) { return blob.codec().empty(); };
    const std::vector<Blob> pieces =
        value.shape == Shape::whole ? std::vector{value.blob} : value.list.to_vector();
    if (value.shape != Shape::joined && std::ranges::all_of(pieces, is_json)) return in_json(value.to_json());
    // Binary codecs keep text as UTF-8.
    return std::ranges::any_of(pieces, [this](const Blob& blob) { return in_text(blob.bytes()); });
  }

  bool in_json(const Json& json) const {
    if (json.is_string()) return in_text(json.get_ref<const std::string&>());
    if (!json.is_structured()) return false;
    for (const auto& item : json.items()) {
      if (!(json.is_object() && is_bookkeeping(item.key())) && in_json(item.value())) return true;
    }
    return false;
  }

  bool in_text(std::string_view text) const { return folded(text).find(wanted_) != std::string::npos; }

  std::string wanted_;
};

template <class Visit>
void for_each_message(const Value& value, Visit visit) {
  if (value.shape != Shape::array) return;
  value.list.for_each([&](const Blob& element) {
    if (!quoted_id(element).empty()) visit(element);
  });
}

}  // namespace

std::set<RunId> runs_mentioning(const Recording& recording, std::string_view text) {
  const Mentions mentions(text);
  std::set<RunId> runs;
  RunId running;
  for (const auto& [time, event] : recording.events) {
    if (const auto* started = std::get_if<RunStarted>(&event)) running = started->run;
    if (const auto* seen = std::get_if<RunSeen>(&event)) running = seen->run;
    if (const auto* ended = std::get_if<RunEnded>(&event); ended && ended->run == running) running = {};
    const auto* queued = std::get_if<RunQueued>(&event);
    const RunId& run = queued ? queued->run.id : running;
    if (run && !runs.contains(run) && mentions.in(event)) runs.insert(run);
  }
  return runs;
}

Json source_messages(const Recording& recording, const RunId& run, const std::vector<std::string>& ids) {
  std::set<std::string, std::less<>> wanted;
  for (const std::string& id : ids) wanted.insert(to_text(id));
  Json messages = Json::array();
  const auto keep = [&](const Blob& message) { messages.push_back(json_of(message)); };
  const auto keep_if_wanted = [&](const Blob& message) {
    if (wanted.erase(std::string(quoted_id(message))) > 0) keep(message);
  };
  for (const auto& [time, event] : recording.events) {
    const auto* queued = std::get_if<RunQueued>(&event);
    if (queued && ids.empty() && queued->run.id == run) {
      for (const Write& write : queued->run.input.value_or(Writes())) for_each_message(write.value, keep);
    }
    if (const auto* saved = std::get_if<CheckpointSaved>(&event); saved && !wanted.empty()) {
      for (const Delta& delta : saved->deltas) for_each_message(delta.value, keep_if_wanted);
    }
  }
  return messages;
}

}  // namespace respool
