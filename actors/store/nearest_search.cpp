#include <algorithm>
#include <set>

#include "actors/store/ranked_search.h"
#include "memory/search/ranking.h"
#include "memory/search/vectors.h"

namespace respool {
namespace {

constexpr std::size_t kLeastWalkWidth = 40;
constexpr std::size_t kWalkWidthPerResult = 4;
constexpr std::size_t kWalkWidening = 8;
// A walk compares about this many vectors for each one that it returns, and out of order.
constexpr std::size_t kWalkCostPerResult = 32;

/// One attempt, in which each graph is asked for `width` candidates.
class NearestSearch {
 public:
  NearestSearch(const RankedSearch& search, const VectorGraphs& graphs, std::size_t width) : search_(search) {
    for (const SearchedNamespace& ns : search.namespaces) {
      if (!ns.vectors) continue;
      const auto graph = ns.vectors->count >= width * kWalkCostPerResult ? graphs.find(*ns.vectors) : nullptr;
      scan(ns, graph ? walk(ns, *graph, width) : 0);
    }
  }

  /// None if too many of a graph's candidates were filtered out or replaced, so that it has to be asked for
  /// more.
  std::optional<std::vector<Item>> best() {
    // Whatever is estimated to be further than kCodeError below `bar` cannot be among the results.
    float bar = search_.query.threshold ? static_cast<float>(*search_.query.threshold) : kNoScore;
    float depth = bar;
    std::set<Match, std::greater<>> matches;
    for (std::ranges::make_heap(candidates_, std::less<>()); !candidates_.empty(); candidates_.pop_back()) {
      std::ranges::pop_heap(candidates_, std::less<>());
      const Match& next = candidates_.back();
      if (next.score + kCodeError < bar) break;
      const float cosine = cosine_if_wanted(next);
      if (cosine == kNoScore || cosine < bar) continue;
      matches.insert({cosine, next.version, next.ns});
      if (matches.size() > search_.wanted()) matches.erase(std::prev(matches.end()));
      if (matches.size() < search_.wanted()) continue;
      bar = matches.rbegin()->score;
      depth = std::max(depth, next.score);
    }
    if (depth < trusted_depth_) return std::nullopt;
    std::vector<Item> items;
    for (const auto& [score, version, ns] : matches)
      items.emplace_back(ns->rows.item(*ns->rows.revision(version))).score = score;
    return items;
  }

 private:
  struct Match {
    float score;
    std::uint64_t version;
    const SearchedNamespace* ns;
    auto operator<=>(const Match&) const = default;
  };

  /// Returns the last version that the graph covered.
  std::uint64_t walk(const SearchedNamespace& ns, const VectorGraphs::Graph& graph, std::size_t width) {
    const std::uint64_t through = graph.through;
    std::vector<Near> found = graph.nodes->nearest(search_.vector.code(), width);
    if (found.size() < width) return 0;
    for (const Near& near : found) {
      candidates_.push_back({near.similarity, VectorGraphs::version_of(near.label), &ns});
      for (const std::uint64_t copy : near.copies)
        candidates_.push_back({near.similarity, VectorGraphs::version_of(copy), &ns});
    }
    // A walk misses more and more toward the end of what it returns, so only the first half is relied on.
    const auto middle = found.begin() + static_cast<std::ptrdiff_t>(width / 2);
    std::ranges::nth_element(found, middle, {}, &Near::similarity);
    trusted_depth_ = std::max(trusted_depth_, middle->similarity);
    return through;
  }

  void scan(const SearchedNamespace& ns, std::uint64_t after) {
    if (candidates_.empty()) candidates_.reserve(ns.vectors->count);
    ns.vectors->for_each_code(search_.view.txn, after, [&](std::uint64_t version, std::string_view codes) {
      candidates_.push_back({search_.vector.estimate(codes), version, &ns});
      return true;
    });
  }

  float cosine_if_wanted(const Match& match) const {
    const auto row = match.ns->rows.revision_at(match.version, search_.moment());
    if (!row || !search_.selection.admits(*row)) return kNoScore;
    return search_.vector.exact(match.ns->vectors->floats(search_.view.txn, match.version));
  }

  const RankedSearch& search_;
  std::vector<Match> candidates_;  // scored by estimate
  float trusted_depth_ = kNoScore;
};

}  // namespace

QueryVector::QueryVector(std::span<const float> vector)
    : unit_(unit_vector(vector)), code_(vector_code(unit_)) {}

float QueryVector::estimate(std::string_view codes) const {
  float best = kNoScore;
  for (std::size_t at = 0; at + code_.size() <= codes.size(); at += code_.size())
    best = std::max(best, code_similarity(code_.data(), &codes[at], code_.size()));
  return best;
}

float QueryVector::exact(std::string_view floats) const {
  const std::size_t bytes = unit_.size() * sizeof(float);
  float best = kNoScore;
  for (; floats.size() >= bytes; floats.remove_prefix(bytes)) best = std::max(best, cosine(unit_, floats));
  return best;
}

std::vector<Item> search_nearest(const RankedSearch& search, const VectorGraphs& graphs) {
  // In the end the width is too great for any graph, and a scan always gives an answer.
  for (std::size_t width = std::max(kLeastWalkWidth, kWalkWidthPerResult * search.wanted());;
       width *= kWalkWidening) {
    if (auto items = NearestSearch(search, graphs, width).best()) return std::move(*items);
  }
}

}  // namespace respool
