#pragma once

#include "events/json.h"

namespace respool {

/// Applies a JSON Patch (RFC 6902): every operation in order, or none.
///
/// An error is written for a model to repair from. It names the operation and its path, and gives the length
/// of the array or the keys of the object where the path went wrong. It quotes no value of the document.
/// Fails with `too_large` past kMaxPatchOperations, kMaxPatchWorkBytes or kMaxJsonDepth.
Result<Json> apply_patch(Json document, const Json& patch);

}  // namespace respool
