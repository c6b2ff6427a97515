#pragma once

#include "events/fields.h"
#include "events/thread_events.h"

namespace respool {

/// The checkpoint that a body names, as "checkpoint_id" or in a "checkpoint" object.
inline CheckpointRef read_checkpoint(Fields& fields) {
  const std::string id = fields.text("checkpoint_id");
  if (!fields.has("checkpoint")) return {.id = {id}};
  Fields checkpoint = fields.child("checkpoint");
  return {checkpoint.text("checkpoint_ns"), {checkpoint.text("checkpoint_id", id)}};
}

}  // namespace respool
