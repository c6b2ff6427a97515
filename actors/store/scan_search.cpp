#include <algorithm>

#include "actors/store/ranked_search.h"
#include "memory/search/indexing.h"
#include "memory/search/ranking.h"

namespace respool {
namespace {

/// The filter is applied last, to as few items as it takes to fill the page. So it has no say in how rare a
/// word is, nor in which turns are neighbours.
class ScanSearch {
 public:
  explicit ScanSearch(const RankedSearch& search) : search_(search), keywords_(search.query.query) {
    for (const SearchedNamespace& ns : search.namespaces) read(ns);
  }

  std::vector<Item> best() {
    score();
    const auto is_worse = [](const Document& a, const Document& b) {
      return std::tie(a.score, a.updated_at, a.version, a.ns) <
             std::tie(b.score, b.updated_at, b.version, b.ns);
    };
    std::vector<Item> items;
    for (std::ranges::make_heap(documents_, is_worse); !documents_.empty() && items.size() < search_.wanted();
         documents_.pop_back()) {
      std::ranges::pop_heap(documents_, is_worse);
      const Document& next = documents_.back();
      const auto row = next.ns->rows.revision(next.version);
      if (!row || !search_.selection.admits(*row)) continue;
      items.push_back(next.ns->rows.item(*row));
      if (next.score == kNoScore) continue;
      items.back().score = next.score;
      items.back().score_parts = {std::max(cosines_[next.index], 0.0F),
                                  keyword_scores_.empty() ? 0 : std::max(keyword_scores_[next.index], 0.0F)};
    }
    return items;
  }

 private:
  struct Document {
    const SearchedNamespace* ns;
    std::uint64_t version;
    Time updated_at;
    std::uint32_t index;
    float score = kNoScore;
  };

  void read(const SearchedNamespace& ns) {
    const std::size_t first = documents_.size();
    const auto& time_of = search_.selection.time_of;
    ns.rows.for_each_item(search_.moment(), [&](const ItemRow& row) {
      const auto keywords = decode<Keywords>(row.terms);
      const auto document = static_cast<std::uint32_t>(documents_.size());
      if (keywords.conversation)
        turns_.push_back({first, *keywords.conversation, row.first_version, document});
      keywords_.add(keywords.terms);
      documents_.push_back({&ns, row.version, time_of ? time_of(row) : row.updated_at, document});
      return true;
    });
    cosines_.resize(documents_.size(), kNoScore);
    if (ns.vectors) read_cosines(*ns.vectors, first);
  }

  /// A fused score is relative, so an estimate serves. A vector search's score is the cosine itself.
  void read_cosines(const VectorSet& set, std::size_t first) {
    std::vector<std::pair<std::uint64_t, std::size_t>> by_version;
    for (std::size_t i = documents_.size(); i-- > first;) by_version.emplace_back(documents_[i].version, i);
    if (search_.query.as_of) std::ranges::sort(by_version);
    const Transaction& txn = search_.view.txn;
    const bool is_exact = search_.query.mode == SearchMode::vector;
    auto next = by_version.begin();
    set.for_each_code(txn, 0, [&](std::uint64_t version, std::string_view codes) {
      while (next != by_version.end() && next->first < version) ++next;
      if (next == by_version.end() || next->first != version) return next != by_version.end();
      cosines_[next->second] =
          is_exact ? search_.vector.exact(set.floats(txn, version)) : search_.vector.estimate(codes);
      return true;
    });
  }

  std::vector<float> relevance() {
    if (search_.query.mode == SearchMode::vector) return cosines_;
    const Conversations conversations(std::move(turns_), documents_.size());
    keyword_scores_ = keywords_.scores(conversations);
    if (!has_vectors()) return keyword_scores_;
    if (!search_.selection.scores_absolutely) return fuse_scores(keyword_scores_, cosines_, conversations);
    return absolute_scores(keyword_scores_, keywords_.label_shares(), cosines_, conversations);
  }

  bool has_vectors() const {
    return std::ranges::any_of(cosines_, [](float cosine) { return cosine != kNoScore; });
  }

  void score() {
    const SearchItems& query = search_.query;
    const std::vector<float> scores = relevance();
    const Recency recency{query.recency_weight, query.half_life};
    const Time now = query.as_of.value_or(search_.view.now);
    const auto threshold =
        query.threshold || !has_vectors() ? query.threshold : search_.selection.usual_threshold;
    for (std::size_t i = 0; i < scores.size(); ++i) {
      if (!threshold || scores[i] >= static_cast<float>(*threshold))
        documents_[i].score = recency.blend(scores[i], now - documents_[i].updated_at);
    }
    // As in LangGraph, a plain search fills its page with items that have no score.
    if (query.mode != SearchMode::hybrid || threshold)
      std::erase_if(documents_, [](const Document& document) { return document.score == kNoScore; });
  }

  const RankedSearch& search_;
  KeywordScorer keywords_;
  std::vector<Document> documents_;
  std::vector<float> cosines_;
  std::vector<float> keyword_scores_;
  std::vector<Conversations::Turn> turns_;
};

}  // namespace

std::vector<Item> search_by_scan(const RankedSearch& search) { return ScanSearch(search).best(); }

}  // namespace respool
