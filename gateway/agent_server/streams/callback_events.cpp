#include "gateway/agent_server/streams/callback_events.h"

#include "graph/stream/pieces.h"

namespace respool {
namespace {

/// What an event is about: the graph, a task, a model's message or a tool call.
struct Runnable {
  Json name;
  Json id;
};

Json callback_event(std::string_view kind, const Runnable& runnable, const Scene& scene, Json data) {
  const bool is_graph = runnable.id == scene.run->id.text;
  Json metadata = scene.message_metadata.empty() ? Json::object() : from_text(scene.message_metadata);
  if (!is_graph) metadata.update({{"langgraph_node", scene.node}, {"langgraph_step", scene.step}});
  return {
      {"event", kind},          {"name", runnable.name},
      {"run_id", runnable.id},  {"parent_ids", is_graph ? Json::array() : Json::array({scene.run->id.text})},
      {"tags", Json::array()},  {"metadata", std::move(metadata)},
      {"data", std::move(data)}};
}

Json one_member(const char* key, Json value) { return Json::object({{key, std::move(value)}}); }

Json chunk_of_token(const StreamMoment& token) {
  Json chunk = from_text(token.json);
  if (is_plain_piece(token.json)) chunk = one_member("content", chunk);
  chunk.update({{"type", "AIMessageChunk"}, {"id", token.scene->message_id}});
  return chunk;
}

/// The last checkpoint stands for the graph's end, since a stream that resumes after it could not say the
/// output any later.
std::vector<Json> graph_events(const StreamMoment& moment) {
  const Scene& scene = *moment.scene;
  const Runnable graph{scene.run->graph, scene.run->id.text};
  if (moment.topic == Topic::run_began)
    return {callback_event("on_chain_start", graph, scene, Json::object())};
  if (!scene.ns.empty()) return {};
  const Json checkpoint = from_text(moment.text());
  if (!member(checkpoint, "next").empty()) return {};
  return {callback_event("on_chain_end", graph, scene, one_member("output", member(checkpoint, "values")))};
}

/// As in LangChain, a task that fails or pauses has no end.
std::vector<Json> task_events(const StreamMoment& moment) {
  const Json task = from_text(moment.text());
  const Runnable node{member(task, "name"), member(task, "id")};
  const Scene& scene = *moment.scene;
  if (moment.topic == Topic::task)
    return {callback_event("on_chain_start", node, scene, one_member("input", member(task, "input")))};
  if (!member(task, "error").is_null() || !member(task, "interrupts").empty()) return {};
  return {callback_event("on_chain_end", node, scene, one_member("output", member(task, "result")))};
}

Json tool_event(const StreamMoment& moment) {
  const Json told = from_text(moment.text());
  const bool is_start = moment.topic == Topic::tool_called;
  const Runnable tool{member(told, "name"), member(told, is_start ? "id" : "tool_call_id")};
  return callback_event(
      is_start ? "on_tool_start" : "on_tool_end", tool, *moment.scene,
      is_start ? one_member("input", member(told, "arguments")) : one_member("output", told));
}

}  // namespace

std::vector<Json> CallbackEvents::of(const StreamMoment& moment) {
  switch (moment.topic) {
    case Topic::run_began: streaming_.clear(); [[fallthrough]];
    case Topic::checkpoint: return graph_events(moment);
    case Topic::task:
    case Topic::task_result: return task_events(moment);
    case Topic::token:
    case Topic::answer: return of_model(moment);
    case Topic::tool_called:
    case Topic::tool_answered: return {tool_event(moment)};
    default: return {};
  }
}

std::vector<Json> CallbackEvents::of_model(const StreamMoment& moment) {
  const Scene& scene = *moment.scene;
  const Runnable model{"ChatModel", scene.message_id};
  std::vector<Json> events;
  if (streaming_.insert(scene.message_id).second)
    events.push_back(callback_event("on_chat_model_start", model, scene, Json::object()));
  if (moment.topic == Topic::token) {
    events.push_back(
        callback_event("on_chat_model_stream", model, scene, one_member("chunk", chunk_of_token(moment))));
    return events;
  }
  streaming_.erase(scene.message_id);
  events.push_back(
      callback_event("on_chat_model_end", model, scene, one_member("output", from_text(moment.text()))));
  return events;
}

}  // namespace respool
