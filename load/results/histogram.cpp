#include "load/results/histogram.h"

#include <algorithm>
#include <cmath>

namespace respool::load {
namespace {

constexpr double kShortestMilliseconds = 0.001;
constexpr double kBucketsPerFactorOfE = 1000;

}  // namespace

void Histogram::add(double milliseconds) {
  const double scaled = std::log(std::max(1.0, milliseconds / kShortestMilliseconds));
  const auto bucket = static_cast<std::size_t>(std::ceil(scaled * kBucketsPerFactorOfE));
  if (bucket >= buckets_.size()) buckets_.resize(bucket + 1);
  ++buckets_[bucket];
  ++count_;
  sum_ += milliseconds;
  max_ = std::max(max_, milliseconds);
}

Percentiles Histogram::percentiles() const {
  if (count_ == 0) return {};
  std::size_t bucket = 0;
  std::uint64_t seen = buckets_.front();
  const auto advance_to = [&](std::size_t percent) {
    while (seen * 100 < count_ * percent) seen += buckets_[++bucket];
    return std::min(max_,
                    kShortestMilliseconds * std::exp(static_cast<double>(bucket) / kBucketsPerFactorOfE));
  };
  return {count_, sum_ / static_cast<double>(count_), advance_to(50), advance_to(90), advance_to(99), max_};
}

}  // namespace respool::load
