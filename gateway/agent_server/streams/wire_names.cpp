#include "gateway/agent_server/streams/wire_names.h"

#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>

namespace respool {

std::string_view wire_name(StreamMode mode) {
  return mode == StreamMode::messages_tuple ? "messages-tuple" : name_of(mode);
}

StreamModes read_stream_modes(Fields& fields) {
  static const std::vector<std::string> known = [] {
    std::vector<std::string> names;
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<StreamMode>>(
        [&](auto mode) { names.emplace_back(wire_name(mode.value)); });
    return names;
  }();
  StreamModes modes;
  for (const std::string& name : fields.texts("stream_mode")) {
    const auto found = std::ranges::find(known, name);
    const auto mode = static_cast<StreamMode>(found - known.begin());
    if (found == known.end()) {
      fields.refuse("stream_mode", fmt::format("cannot be \"{}\"{}", name, hint(name, known)));
    } else if (std::ranges::count(modes, mode) == 0) {
      modes.push_back(mode);
    }
  }
  return modes;
}

std::vector<std::string> segments_of(std::string_view ns) {
  std::vector<std::string> segments;
  if (!ns.empty()) boost::split(segments, ns, [](char c) { return c == '|'; });
  return segments;
}

std::string_view lifecycle_phase(const StreamMoment& moment) {
  if (moment.topic == Topic::run_began) return "running";
  if (moment.topic == Topic::subgraph_began) return "started";
  const Conclusion& conclusion = moment.scene->conclusion;
  if (conclusion.error) return "failed";
  return conclusion.is_paused || conclusion.status != RunStatus::success ? "interrupted" : "completed";
}

}  // namespace respool
