#include "graph/stream/moment.h"

namespace respool {
namespace {

Topics topics_of_mode(StreamMode mode) {
  switch (mode) {
    case StreamMode::values: return {Topic::values, Topic::paused_values};
    case StreamMode::updates: return {Topic::update, Topic::cached_update, Topic::pause};
    case StreamMode::messages:
    case StreamMode::messages_tuple:
      return {Topic::token, Topic::answer, Topic::message, Topic::inner_message};
    case StreamMode::custom: return {Topic::custom};
    case StreamMode::tasks: return {Topic::task, Topic::task_result};
    case StreamMode::checkpoints: return {Topic::checkpoint};
    case StreamMode::debug: return {Topic::task, Topic::task_result, Topic::checkpoint};
    case StreamMode::tools: return {Topic::tool_called, Topic::tool_answered};
    case StreamMode::lifecycle: return {Topic::subgraph_began, Topic::subgraph_ended};
    case StreamMode::events:
      return {Topic::checkpoint, Topic::task,        Topic::task_result,  Topic::token,
              Topic::answer,     Topic::tool_called, Topic::tool_answered};
  }
  return {};
}

}  // namespace

Topics topics_of(const StreamModes& modes) {
  Topics topics = modes.empty() ? topics_of_mode(StreamMode::values) : Topics();
  for (const StreamMode mode : modes) topics.add(topics_of_mode(mode));
  return topics;
}

std::string StreamMoment::text() const {
  JsonWriter out;
  write(out);
  return out.take();
}

}  // namespace respool
