#pragma once

#include "graph/saver/calls.h"

// Values on their way between a client and a thread.
namespace respool {

/// What `sent` stands for in `channel`. `base` may be null. Pieces that the thread's latest checkpoint holds
/// too are shared with it, so that a subgraph's copy of the conversation takes no memory of its own.
Result<Value> received(const Thread& thread, const Checkpoint* base, const std::string& channel,
                       const SentValue& sent);

/// Leaves out the elements at the start of a list that `known`, which may be null, starts with too.
SentValue to_send(const Value& value, const Value* known = nullptr);

/// Null if `checkpoint` is, or the channel is absent.
const Value* value_at(const Checkpoint* checkpoint, std::string_view channel);

}  // namespace respool
