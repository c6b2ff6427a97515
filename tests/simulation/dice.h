#pragma once

#include <atomic>
#include <cstdint>

#include <xxhash.h>

namespace respool::simulation {

/// Seeded choices, for any thread.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : seed_(seed) {}

  std::size_t below(std::size_t limit) {
    const std::uint64_t roll = ++rolls_;
    return XXH3_64bits_withSeed(&roll, sizeof roll, seed_) % limit;
  }

  bool chance(std::size_t percent) { return below(100) < percent; }

 private:
  std::uint64_t seed_;
  std::atomic<std::uint64_t> rolls_ = 0;
};

/// When things go wrong. Any thread may ask.
class Faults {
 public:
  explicit Faults(std::uint64_t seed) : dice_(seed), harshness_(dice_.below(4)) {}

  /// About `percent` times in a hundred: never for some seeds, and three times as often for others.
  bool strike(std::size_t percent) { return dice_.chance(percent * harshness_); }
  void stop() { harshness_ = 0; }

 private:
  Dice dice_;
  std::atomic<std::size_t> harshness_;
};

}  // namespace respool::simulation
