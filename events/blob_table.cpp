#include "events/blob_table.h"

namespace respool {
namespace {

// Part of the stored format: records name a recent list by its index.
constexpr std::size_t kRecentLists = 8;

}  // namespace

std::optional<std::uint64_t> BlobTable::number_of(const Blob& blob) const {
  const auto found = numbers_.find(blob);
  return found == numbers_.end() ? std::nullopt : std::optional(found->second);
}

const Blob* BlobTable::find(std::uint64_t number) const {
  const auto found = blobs_.find(number);
  return found == blobs_.end() ? nullptr : &found->second;
}

void BlobTable::add(const Blob& blob, std::uint64_t number) {
  numbers_.insert_or_assign(blob, number);
  blobs_.emplace(number, blob);
}

void BlobTable::note_list(List list, std::optional<std::size_t> replaced) {
  if (replaced) recent_lists_.erase(recent_lists_.begin() + static_cast<std::ptrdiff_t>(*replaced));
  if (recent_lists_.size() == kRecentLists) recent_lists_.pop_back();
  recent_lists_.insert(recent_lists_.begin(), std::move(list));
}

}  // namespace respool
