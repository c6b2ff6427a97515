#pragma once

#include "events/thread_events.h"

// The metadata of a client's checkpoint. What a native header has members for goes there, and the rest,
// which seldom changes from step to step, into its labels, where it is stored once.
namespace respool {

/// Whether `number` may stand for a step in a header, where such numbers are added and subtracted.
bool is_step_number(const Json& number);

/// `metadata` with what it lacks from `configurable`, less the secrets. Both are objects or null.
Json metadata_with(const Json& metadata, Json configurable);

/// `header` has its client's fields already.
void set_client_metadata(CheckpointHeader& header, Json metadata);
/// Writes what `set_client_metadata` was given.
void write_client_metadata(JsonWriter& out, const CheckpointHeader& header);

}  // namespace respool
