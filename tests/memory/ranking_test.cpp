#include "memory/search/ranking.h"

#include <cmath>

#include <gmock/gmock.h>

namespace respool {
namespace {

using testing::ElementsAre;
using testing::FloatEq;

struct Document {
  std::string text;
  std::string label;
};

std::vector<float> keyword_scores(std::string_view query, const std::vector<Document>& documents,
                                  const Conversations& conversations = {}) {
  KeywordScorer scorer(query);
  for (const Document& document : documents) scorer.add(encode_terms({&document.text, 1}, document.label));
  return scorer.scores(conversations);
}

TEST(Ranking, KeywordScoresAreBm25AsAShareOfTheBest) {
  const auto scores =
      keyword_scores("red kettle kettles", {{"red kettle"}, {"red red wool scarf"}, {"blue tram stop"}});
  const auto bm25 = [](double holders, double times, double length) {
    return std::log(1 + (3 - holders + 0.5) / (holders + 0.5)) * times /
           (times + 1.2 * (0.25 + 0.75 * length / 3));
  };
  const auto second = static_cast<float>(bm25(2, 2, 4) / (bm25(2, 1, 2) + bm25(1, 1, 2)));
  EXPECT_THAT(scores, ElementsAre(1, FloatEq(second), kNoScore));
}

TEST(Ranking, EveryWordOfALongTextIsFound) {
  std::string text;
  for (int word = 0; word < 37; ++word) {
    text += " w" + std::to_string(word);
    const std::string terms = encode_terms({&text, 1});
    for (int other = 0; other < 37; ++other)
      EXPECT_EQ(TermsView(terms).count(query_terms("w" + std::to_string(other)).front()).text, other <= word);
  }
}

TEST(Ranking, NothingToMatchGivesNoScore) {
  EXPECT_THAT(keyword_scores("the", {{"the kettle"}}), ElementsAre(kNoScore));
  EXPECT_THAT(keyword_scores("kettle", {{""}}), ElementsAre(kNoScore));
  EXPECT_THAT(keyword_scores("kettle", {}), ElementsAre());
}

TEST(Ranking, ATurnLendsItsWordsToTwoTurnsEachWayButNotItsSpeaker) {
  const std::vector<Document> turns = {{"three"}, {"kettle", "Ada"}, {"two"},
                                       {"one"},   {"other"},         {"elsewhere"}};
  const Conversations conversations(
      {{1, "a", 13, 0}, {1, "a", 10, 1}, {1, "a", 12, 2}, {1, "a", 11, 3}, {1, "b", 9, 4}, {2, "a", 9, 5}},
      6);
  const auto scores = keyword_scores("kettle", turns, conversations);
  EXPECT_GT(scores[1], scores[3]);
  EXPECT_GT(scores[3], scores[2]);
  EXPECT_GT(scores[2], 0);
  EXPECT_THAT((std::vector{scores[0], scores[4], scores[5]}), testing::Each(kNoScore));
  EXPECT_THAT(keyword_scores("ada", turns, conversations),
              ElementsAre(kNoScore, 1, kNoScore, kNoScore, kNoScore, kNoScore));
}

TEST(Ranking, FusionIgnoresWhereAModelsCosinesLie) {
  const std::vector<float> keywords = {1, kNoScore, 0.5, kNoScore, 0.5};
  for (const float shift : {0.0F, 0.5F}) {
    const std::vector<float> cosines = {shift + 0.25F, shift + 0.5F, shift, kNoScore, kNoScore};
    EXPECT_THAT(fuse_scores(keywords, cosines, {}), ElementsAre(0.75, 0.5, 0.25, kNoScore, 0.25));
  }
}

TEST(Ranking, AKeywordMatchBeatsASlightlyCloserVector) {
  const auto scores = fuse_scores(std::vector{1.0F, kNoScore}, std::vector{0.30F, 0.31F}, {});
  EXPECT_GT(scores[0], scores[1] + 0.4);
}

TEST(Ranking, RecencyHalvesEachHalfLife) {
  const Recency recency{0.5, std::chrono::hours(1)};
  EXPECT_FLOAT_EQ(recency.blend(0.6F, {}), 0.8F);
  EXPECT_FLOAT_EQ(recency.blend(0.6F, std::chrono::hours(1)), 0.55F);
  EXPECT_EQ((Recency{1, std::chrono::hours(1)}.blend(kNoScore, {})), kNoScore);
}

}  // namespace
}  // namespace respool
