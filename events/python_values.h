#pragma once

#include <string>
#include <vector>

#include "events/blob.h"

// Values as LangGraph's serializer writes them: MessagePack, in which an object is an extension that holds
// its module, its class and its fields. They are only ever read as data; no class that they name is used.
namespace respool {

/// JSON for people and HTTP clients. An object is its fields, so a message is plain. What cannot be read,
/// such as encrypted or pickled bytes, is `{"opaque": codec, "bytes": size}`.
std::string python_to_json(const Blob& value);

/// Cuts a large value into pieces that give it back when joined, so that it shares most of them with its
/// later versions, and its messages with the lists that hold them too. Empty if it is better kept whole.
std::vector<Blob> cut_python_value(const Blob& value);

}  // namespace respool
