#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace respool::load {

/// A summary of times, in milliseconds. All is 0 if there were none.
struct Percentiles {
  std::size_t count = 0;
  double mean = 0;
  double p50 = 0;
  double p90 = 0;
  double p99 = 0;
  double max = 0;
};

/// Counts times in buckets a thousandth wide, so its size does not grow with the length of a load.
class Histogram {
 public:
  void add(double milliseconds);
  /// Nearest ranks, at most 0.1% too high.
  Percentiles percentiles() const;

 private:
  std::vector<std::uint64_t> buckets_;
  std::size_t count_ = 0;
  double sum_ = 0;
  double max_ = 0;
};

}  // namespace respool::load
