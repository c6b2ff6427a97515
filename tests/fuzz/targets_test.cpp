#include <gtest/gtest.h>

#include "tests/fuzz/targets/target.h"

namespace respool::fuzz {
namespace {

TEST(FuzzTargets, TakeTheirSeeds) {
  for (const Target& target : all_targets()) {
    EXPECT_FALSE(target.seeds.empty()) << target.name;
    for (const std::string& seed : target.seeds) EXPECT_TRUE(target.run(seed)) << target.name << ": " << seed;
  }
}

TEST(FuzzTargets, WithstandWhatOnceBrokeThem) {
  for (const Target& target : all_targets())
    for (const std::string& input : target.findings)
      EXPECT_NO_THROW(target.run(input)) << target.name << ": " << input;
}

}  // namespace
}  // namespace respool::fuzz
