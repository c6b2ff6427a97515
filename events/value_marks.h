#pragma once

#include <cstdint>
#include <vector>

#include "events/value.h"

// A projection cannot read a thread's values, so the thread logs a hash of each short, plain one: its mark.
// A search then wakes only the threads that have the marks of what it asks for.
namespace respool {

std::vector<std::uint64_t> value_marks(const Channels& values);
/// The marks of any values that contain `pattern`.
std::vector<std::uint64_t> wanted_marks(const Json& pattern);

}  // namespace respool
