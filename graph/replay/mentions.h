#pragma once

#include <set>

#include "events/recording.h"

// Finding text and messages in a recording.
namespace respool {

/// The runs that added `text` to the thread's state or had it from a model or a tool, whatever its case,
/// width and accents. What earlier runs said, and so what a prompt repeats, does not count.
std::set<RunId> runs_mentioning(const Recording& recording, std::string_view text);

/// The messages with these ids, as they were first written. With no ids, what `run` was given as input.
Json source_messages(const Recording& recording, const RunId& run, const std::vector<std::string>& ids);

}  // namespace respool
