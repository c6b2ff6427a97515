#include "memory/search/vectors.h"

#include <numeric>
#include <random>

#include <gmock/gmock.h>

#include "memory/search/vector_graph.h"

namespace respool {
namespace {

std::vector<float> random_unit(std::mt19937& random, std::size_t dimensions) {
  std::vector<float> vector(dimensions);
  for (float& number : vector) number = std::normal_distribution<float>()(random);
  return unit_vector(vector);
}

TEST(Vectors, CodesEstimateTheCosineAtAnyLength) {
  std::mt19937 random(1);
  for (const std::size_t dimensions : {1, 3, 8, 31, 32, 33, 384, 1536}) {
    for (int round = 0; round < 50; ++round) {
      const auto left = random_unit(random, dimensions);
      const auto right = random_unit(random, dimensions);
      const double expected = std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
      EXPECT_NEAR(cosine(left, float_bytes(right)), expected, 1e-5);
      EXPECT_NEAR(
          code_similarity(vector_code(left).data(), vector_code(right).data(), code_bytes(dimensions)),
          expected, kCodeError);
    }
  }
}

TEST(Vectors, ExtremesStayFinite) {
  EXPECT_THAT(unit_vector(std::vector{3e38F, 0.0F}), testing::ElementsAre(1, 0));
  const std::string zero = vector_code(unit_vector(std::vector{0.0F, 0.0F}));
  EXPECT_EQ(code_similarity(zero.data(), zero.data(), zero.size()), 0);
  const std::string saturated = vector_code(unit_vector(std::vector(64, -1.0F)));
  EXPECT_NEAR(code_similarity(saturated.data(), saturated.data(), saturated.size()), 1, 1e-5);
}

class VectorGraphTest : public testing::Test {
 protected:
  static constexpr std::size_t kDimensions = 24;

  void grow(VectorGraph& graph, std::size_t count) {
    while (count-- > 0) {
      codes.push_back(vector_code(random_unit(random, kDimensions)));
      graph.add(codes.size() - 1, codes.back());
    }
  }

  /// How many of 100 queries find their nearest.
  int hits(const VectorGraph& graph) {
    int found = 0;
    for (int round = 0; round < 100; ++round) {
      const std::string query = vector_code(random_unit(random, kDimensions));
      const auto best = std::ranges::max_element(codes, {}, [&](const std::string& code) {
        return code_similarity(query.data(), code.data(), code.size());
      });
      found +=
          static_cast<int>(std::ranges::count(graph.nearest(query, 40), best - codes.begin(), &Near::label));
    }
    return found;
  }

  std::mt19937 random{2};
  std::vector<std::string> codes;
};

TEST_F(VectorGraphTest, FindsTheNearestAndGoesOnGrowingAfterARestore) {
  VectorGraph graph(kDimensions);
  EXPECT_TRUE(graph.nearest(vector_code(random_unit(random, kDimensions)), 5).empty());
  grow(graph, 1500);
  EXPECT_GE(hits(graph), 97);

  const auto restored = VectorGraph::restore(
      kDimensions, graph.links(), [&](std::uint64_t label) -> std::string_view { return codes[label]; });
  EXPECT_EQ(restored->links(), graph.links());
  grow(*restored, 1500);
  EXPECT_GE(hits(*restored), 97);
}

TEST_F(VectorGraphTest, CopiesOfOneVectorTrapNoSearch) {
  VectorGraph graph(kDimensions);
  const std::string repeated = vector_code(random_unit(random, kDimensions));
  for (int round = 0; round < 300; ++round) {
    grow(graph, 5);
    for (int copy = 0; copy < 5; ++copy) {
      codes.push_back(repeated);
      graph.add(codes.size() - 1, repeated);
    }
  }
  EXPECT_GE(hits(graph), 97);
  EXPECT_EQ(graph.nearest(repeated, 40).back().copies.size(), 1499);

  const std::uint64_t first_copy = 5;
  const auto without_it = VectorGraph::restore(kDimensions, graph.links(), [&](std::uint64_t label) {
    return label == first_copy ? std::string_view() : std::string_view(codes[label]);
  });
  const Near best = without_it->nearest(repeated, 40).back();
  EXPECT_EQ(best.label, first_copy + 1);
  EXPECT_EQ(best.copies.size(), 1498);
}

TEST_F(VectorGraphTest, SavedLinksHoldNoVectorAndAreRefusedWhenCutShort) {
  VectorGraph graph(kDimensions);
  grow(graph, 20);
  const std::string links = graph.links();
  EXPECT_THAT(links, testing::Not(testing::HasSubstr(codes[7])));
  const auto nothing = [](std::uint64_t) { return std::string_view(); };
  EXPECT_EQ(VectorGraph::restore(kDimensions, links, nothing)->size(), 20);
  EXPECT_EQ(VectorGraph::restore(kDimensions, links.substr(0, links.size() / 2), nothing), nullptr);
}

}  // namespace
}  // namespace respool
