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
