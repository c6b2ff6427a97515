#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>

namespace respool {

/// LangGraph's stream modes. `messages` repeats a message as it grows; `messages_tuple` sends each piece
/// once.
enum class StreamMode : std::uint8_t {
  values,
  updates,
  messages,
  messages_tuple,
  custom,
  tasks,
  checkpoints,
  debug,
  tools,
  lifecycle,
  events
};
BOOST_DESCRIBE_ENUM(StreamMode, values, updates, messages, messages_tuple, custom, tasks, checkpoints, debug,
                    tools, lifecycle, events)

using StreamModes = std::vector<StreamMode>;

/// What a moment of a stream is about (graph/stream/moment.h), with what it then holds as its content.
enum class Topic : std::uint8_t {
  run_queued,
  run_began,
  run_ended,
  subgraph_began,
  subgraph_ended,
  step,           // a checkpoint's id, parent, step and source
  values,         // the state
  paused_values,  // the state where a run stops, with "__interrupt__"
  checkpoint,     // all of one
  task,
  task_result,
  update,         // what a node wrote
  cached_update,  // the same, from the cache or from before a pause
  pause,          // {"__interrupt__"}
  token,          // a piece, as in pieces.h
  answer,         // a model's whole message, whether or not it came in tokens
  message,        // one that a node made
  inner_message,  // one that a subgraph hands up, having told of it already
  custom,
  tool_called,    // {"id", "name", "arguments"}
  tool_answered,  // the tool's message
  question,       // {"id", "value"}
  answered,       // a question's id
};
BOOST_DESCRIBE_ENUM(Topic, run_queued, run_began, run_ended, subgraph_began, subgraph_ended, step, values,
                    paused_values, checkpoint, task, task_result, update, cached_update, pause, token, answer,
                    message, inner_message, custom, tool_called, tool_answered, question, answered)

/// How a run was asked to stream. Whoever joins it later and names no mode gets the same.
struct StreamOptions {
  StreamModes modes;  // none for `values`
  bool subgraphs = false;
  bool is_resumable = false;  // its tokens are logged as they come, and not only when the answer ends
  bool is_commanded = false;  // it was started by a command of the thread protocol
};
BOOST_DESCRIBE_STRUCT(StreamOptions, (), (modes, subgraphs, is_resumable, is_commanded))

inline bool has_mode(const StreamModes& modes, StreamMode mode) {
  return modes.empty() ? mode == StreamMode::values : std::ranges::find(modes, mode) != modes.end();
}

}  // namespace respool
