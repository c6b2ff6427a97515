#pragma once

#include "events/fields.h"
#include "graph/stream/moment.h"

// How the parts of a stream are spelt on the wire.
namespace respool {

std::string_view wire_name(StreamMode mode);
/// Reads "stream_mode": one name or a list.
StreamModes read_stream_modes(Fields& fields);

/// A subgraph's namespace as a list; the root's is empty.
std::vector<std::string> segments_of(std::string_view ns);

/// Of a moment at which a run or a subgraph begins or ends.
std::string_view lifecycle_phase(const StreamMoment& moment);

}  // namespace respool
