#include "actors/each.h"

#include <algorithm>
#include <memory>
#include <mutex>

namespace respool {
namespace {

/// Answers when the last step lets go of it.
struct Sweep {
  Sweep(std::size_t count, EachStep step, Callback<> done)
      : count(count), step(std::move(step)), done(std::move(done)) {}
  Sweep(const Sweep&) = delete;
  Sweep& operator=(const Sweep&) = delete;
  ~Sweep() { done(outcome); }

  std::size_t count;
  EachStep step;
  Callback<> done;
  std::mutex mutex;
  std::size_t next = 0;
  Result<> outcome;
};

void take_next(std::shared_ptr<Sweep> sweep, const Result<>& last) {
  std::unique_lock lock(sweep->mutex);
  if (sweep->outcome) sweep->outcome = last;
  if (!sweep->outcome || sweep->next == sweep->count) return;
  const std::size_t index = sweep->next++;
  lock.unlock();
  // A callback may be kept long after it was called, as that of a run in the background is.
  const auto held = std::make_shared<std::shared_ptr<Sweep>>(sweep);
  sweep->step(index, [held](const Result<>& outcome) { take_next(std::move(*held), outcome); });
}

}  // namespace

void for_each_index(std::size_t count, std::size_t width, EachStep step, Callback<> done) {
  const auto sweep = std::make_shared<Sweep>(count, std::move(step), std::move(done));
  for (std::size_t i = 0; i < std::min(count, width); ++i) take_next(sweep, {});
}

}  // namespace respool
