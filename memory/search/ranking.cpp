#include "memory/search/ranking.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

namespace respool {
namespace {

// BM25's textbook constants.
constexpr float kSaturation = 1.2F;
constexpr float kLengthWeight = 0.75F;

// Models differ in the range of cosines that they use, so a search's are stretched to fill 0 to 1. When they
// are all this close, stretching further would only magnify noise.
constexpr float kLeastCosineSpread = 0.2F;

// About the spread of a sentence model's cosines in one search, so that the two signals count alike.
constexpr float kKeywordBonus = 0.5F;
// A question about Ada is mostly answered by what Ada said. BM25 makes little of a name that half the turns
// have.
constexpr float kLabelBonus = 0.2F;

/// A turn's cosine becomes the weighted mean of its own and its neighbours'.
std::vector<float> cosines_in_context(std::span<const float> cosines, const Conversations& conversations) {
  std::vector<float> blended(cosines.begin(), cosines.end());
  for (std::uint32_t document = 0; document < cosines.size(); ++document) {
    float weights = 1;
    conversations.for_each_neighbour(document, [&](std::uint32_t neighbour, float weight) {
      if (cosines[neighbour] == kNoScore) return;
      blended[document] += weight * cosines[neighbour];
      weights += weight;
    });
    blended[document] /= weights;
  }
  return blended;
}

}  // namespace

Conversations::Conversations(std::vector<Turn> turns, std::size_t documents) {
  if (turns.empty()) return;
  links_.resize(documents);
  std::ranges::sort(turns, {},
                    [](const Turn& turn) { return std::tie(turn.scope, turn.conversation, turn.order); });
  for (std::size_t i = 1; i < turns.size(); ++i) {
    const Turn& earlier = turns[i - 1];
    const Turn& later = turns[i];
    if (earlier.scope != later.scope || earlier.conversation != later.conversation) continue;
    links_[earlier.document].after = later.document;
    links_[later.document].before = earlier.document;
  }
}

KeywordScorer::KeywordScorer(std::string_view query) : query_(query_terms(query)), postings_(query_.size()) {}

void KeywordScorer::add(std::string_view terms) {
  const TermsView view(terms);
  const auto document = static_cast<std::uint32_t>(lengths_.size());
  lengths_.push_back(view.length());
  if (view.length().text + view.length().label > 0) ++with_words_;
  for (std::size_t i = 0; i < query_.size(); ++i) {
    const TermCount count = view.count(query_[i]);
    if (count.text + count.label > 0) postings_[i].push_back({document, count});
  }
}

std::vector<float> KeywordScorer::length_penalties(const Conversations& conversations) const {
  std::vector<float> lengths(lengths_.size());
  for (std::uint32_t document = 0; document < lengths.size(); ++document) {
    lengths[document] = lengths_[document].text + lengths_[document].label;
    conversations.for_each_neighbour(document, [&](std::uint32_t neighbour, float weight) {
      lengths[document] += weight * lengths_[neighbour].text;
    });
  }
  const auto mean = static_cast<float>(std::accumulate(lengths.begin(), lengths.end(), 0.0) / with_words_);
  for (float& length : lengths) length = kSaturation * (1 - kLengthWeight + kLengthWeight * length / mean);
  return lengths;
}

std::vector<float> KeywordScorer::scores(const Conversations& conversations) const {
  if (with_words_ == 0) return std::vector(lengths_.size(), kNoScore);
  const std::vector<float> penalties = length_penalties(conversations);
  std::vector<float> totals(lengths_.size());
  std::vector<float> frequencies(lengths_.size());
  std::vector<std::uint32_t> holders;
  const auto count_in = [&](std::uint32_t document, float times) {
    if (frequencies[document] == 0) holders.push_back(document);
    frequencies[document] += times;
  };
  for (const std::vector<Posting>& postings : postings_) {
    for (const Posting& posting : postings) {
      count_in(posting.document, posting.count.text + posting.count.label);
      if (posting.count.text == 0) continue;
      conversations.for_each_neighbour(posting.document, [&](std::uint32_t neighbour, float weight) {
        count_in(neighbour, weight * posting.count.text);
      });
    }
    const float rarity =
        std::log1p((std::max(with_words_, holders.size()) - holders.size() + 0.5F) / (holders.size() + 0.5F));
    for (const std::uint32_t document : holders) {
      const float frequency = std::exchange(frequencies[document], 0);
      totals[document] += rarity * frequency / (frequency + penalties[document]);
    }
    holders.clear();
  }
  const float best = std::ranges::max(totals);
  for (float& total : totals) total = total > 0 ? total / best : kNoScore;
  return totals;
}

std::vector<float> KeywordScorer::label_shares() const {
  std::vector<float> shares(lengths_.size());
  float most = 1;
  for (const std::vector<Posting>& postings : postings_) {
    for (const Posting& posting : postings) {
      if (posting.count.label > 0) most = std::max(most, ++shares[posting.document]);
    }
  }
  for (float& share : shares) share /= most;
  return shares;
}

std::vector<float> fuse_scores(std::span<const float> keywords, std::span<const float> cosines,
                               const Conversations& conversations) {
  std::vector<float> scores = cosines_in_context(cosines, conversations);
  float least = 1;
  float most = -1;
  for (const float cosine : scores) {
    if (cosine == kNoScore) continue;
    least = std::min(least, cosine);
    most = std::max(most, cosine);
  }
  const float spread = std::max(most - least, kLeastCosineSpread);
  for (std::size_t document = 0; document < scores.size(); ++document) {
    if (scores[document] == kNoScore && keywords[document] == kNoScore) continue;
    const float closeness = 1 - (most - scores[document]) / spread;
    scores[document] = (std::max(closeness, 0.0F) + std::max(keywords[document], 0.0F)) / 2;
  }
  return scores;
}

std::vector<float> absolute_scores(std::span<const float> keywords, std::span<const float> labels,
                                   std::span<const float> cosines, const Conversations& conversations) {
  std::vector<float> scores = cosines_in_context(cosines, conversations);
  float best = 1;
  for (std::size_t document = 0; document < scores.size(); ++document) {
    if (scores[document] == kNoScore && keywords[document] == kNoScore) continue;
    scores[document] = std::max(scores[document], 0.0F) + kKeywordBonus * std::max(keywords[document], 0.0F) +
                       kLabelBonus * labels[document];
    best = std::max(best, scores[document]);
  }
  for (float& score : scores) score /= best;
  return scores;
}

float Recency::blend(float score, Duration age) const {
  if (weight == 0 || score == kNoScore) return score;
  const double half_lives = std::max(0.0, static_cast<double>(age.count()) / half_life.count());
  return static_cast<float>((1 - weight) * score + weight * std::exp2(-half_lives));
}

}  // namespace respool
