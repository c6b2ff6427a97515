#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "events/time.h"
#include "memory/search/terms.h"

// Scores for a set of documents, each known by its index. docs/search.md gives the formulas.
namespace respool {

/// Stands for the score of a document that did not match, or has no vector.
inline constexpr float kNoScore = -std::numeric_limits<float>::infinity();

/// Which documents are turns of one conversation, and in what order.
class Conversations {
 public:
  struct Turn {
    std::uint64_t scope = 0;  // conversations of different scopes are different, whatever their names
    std::string_view conversation;
    std::uint64_t order = 0;
    std::uint32_t document = 0;
  };

  Conversations() = default;
  Conversations(std::vector<Turn> turns, std::size_t documents);

  /// Calls `visit(neighbour, weight)` for up to two turns on each side. The weight halves with each step.
  template <class Visit>
  void for_each_neighbour(std::uint32_t document, Visit visit) const {
    if (links_.empty()) return;
    for (const auto side : {&Link::before, &Link::after}) {
      std::uint32_t at = document;
      for (const float weight : {0.5F, 0.25F}) {
        at = links_[at].*side;
        if (at == kNone) break;
        visit(at, weight);
      }
    }
  }

 private:
  static constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();
  struct Link {
    std::uint32_t before = kNone;
    std::uint32_t after = kNone;
  };

  std::vector<Link> links_;
};

/// BM25 over documents that are shown to it one by one.
class KeywordScorer {
 public:
  explicit KeywordScorer(std::string_view query);

  /// Takes the next document's `encode_terms`, and keeps no reference to it.
  void add(std::string_view terms);
  /// Each document's score as a share of the best, or kNoScore if neither it nor a neighbour has a word of
  /// the query.
  std::vector<float> scores(const Conversations& conversations) const;
  /// How many of the query's words are in each document's label, as a share of the most that any has.
  std::vector<float> label_shares() const;

 private:
  struct Posting {
    std::uint32_t document;
    TermCount count;
  };

  std::vector<float> length_penalties(const Conversations& conversations) const;

  std::vector<Term> query_;
  std::vector<std::vector<Posting>> postings_;  // for each term of the query
  std::vector<TermCount> lengths_;
  std::size_t with_words_ = 0;  // the others, such as items that are not indexed, make no word rarer
};

/// One score from 0 to 1 for each document, to which its keyword score and its cosine contribute equally.
std::vector<float> fuse_scores(std::span<const float> keywords, std::span<const float> cosines,
                               const Conversations& conversations);

/// The same for a caller who compares scores with a threshold: a document's cosine, and bonuses for its
/// keywords and its label. Scores are scaled down only if the best would pass 1.
std::vector<float> absolute_scores(std::span<const float> keywords, std::span<const float> labels,
                                   std::span<const float> cosines, const Conversations& conversations);

/// Gives a share of each score to how lately the item was written.
struct Recency {
  double weight = 0;  // from 0 to 1
  Duration half_life{};

  float blend(float score, Duration age) const;
};

}  // namespace respool
