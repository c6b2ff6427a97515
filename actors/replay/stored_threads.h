#pragma once

#include "actors/store/store.h"
#include "events/recording.h"
#include "events/stream.h"

// Reading a stored thread as a Recording. These calls block.
namespace respool {

/// Refuses a space or an id that no thread could have.
Result<StreamKey> thread_stream(const std::string& space, const ThreadId& thread);

/// Leaves the store calls without their `items`.
Result<Recording> read_events(const Services& services, const std::string& space, const ThreadId& thread);

/// Gives each store call that lacks them the revisions that it read or wrote, less those that are gone.
Result<> add_items(Store& store, const std::string& space, Recording& recording);

}  // namespace respool
