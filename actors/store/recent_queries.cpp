#include "actors/store/recent_queries.h"

#include "events/codec.h"
#include "events/limits.h"

namespace respool {
namespace {

constexpr std::size_t kGenerationBytes = 8 * kMebibyte;

Uuid query_hash(const std::string& space, const std::string& query) {
  return hash_uuid(encode(space) + query);
}

}  // namespace

void RecentQueries::keep(const std::string& space, const std::string& query, Vector vector) {
  const Uuid hash = query_hash(space, query);
  const std::scoped_lock lock(mutex_);
  const std::size_t entry_bytes = sizeof(Vectors::value_type) + vector.size() * sizeof(float);
  if (newer_.size() * entry_bytes > kGenerationBytes) older_ = std::exchange(newer_, {});
  newer_[hash] = std::move(vector);
}

Vector RecentQueries::take(const std::string& space, const std::string& query) {
  const Uuid hash = query_hash(space, query);
  const std::scoped_lock lock(mutex_);
  for (Vectors* generation : {&newer_, &older_}) {
    if (auto found = generation->extract(hash)) return std::move(found.mapped());
  }
  return {};
}

}  // namespace respool
