#pragma once

#include <cstddef>
#include <functional>

#include "events/error.h"

namespace respool {

using EachStep = std::function<void(std::size_t index, Callback<> done)>;

/// How many actors one request for many streams keeps awake at a time.
inline constexpr std::size_t kStreamsAtOnce = 64;

/// Takes `step` for each index below `count`, in order and `width` at a time, and begins none after one has
/// failed. `done` gets that error once all that began have ended. A step that succeeds must not do so before
/// it returns.
void for_each_index(std::size_t count, std::size_t width, EachStep step, Callback<> done);

/// For a step whose stream may have gone meanwhile, and whose reply says no more than that it worked.
template <class T = void>
Callback<T> if_still_there(Callback<> done) {
  return [done = std::move(done)](const Result<T>& outcome) {
    done(outcome || outcome.error().code == Code::not_found ? Result<>() : fail(outcome.error()));
  };
}

}  // namespace respool
