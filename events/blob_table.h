#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include "events/list.h"

namespace respool {

/// What a stream's records have said so far, so that later records can point back at it. A blob's bytes
/// are written at its first mention, which gives it the next number; later mentions write that number.
/// A long list is written as its difference from a recent one. Writer and reader keep the same table.
class BlobTable {
 public:
  std::optional<std::uint64_t> number_of(const Blob& blob) const;
  /// Null if the blob was numbered before the snapshot that this table started from, and is not in it.
  const Blob* find(std::uint64_t number) const;

  void add(const Blob& blob) { add(blob, count_++); }
  /// For restoring a snapshot.
  void add(const Blob& blob, std::uint64_t number);

  std::uint64_t count() const { return count_; }
  void set_count(std::uint64_t count) { count_ = count; }

  /// The long lists mentioned last, newest first.
  const std::vector<List>& recent_lists() const { return recent_lists_; }
  /// Makes `list` the newest, in place of the one at `replaced` if there is one.
  void note_list(List list, std::optional<std::size_t> replaced);

 private:
  boost::unordered_flat_map<Blob, std::uint64_t> numbers_;
  boost::unordered_flat_map<std::uint64_t, Blob> blobs_;
  std::vector<List> recent_lists_;
  std::uint64_t count_ = 0;
};

}  // namespace respool
