#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace respool {

/// Something near a query.
struct Near {
  float similarity = 0;
  std::uint64_t label = 0;
  std::vector<std::uint64_t> copies;  // later labels with the same code
};

/// An HNSW graph over vector codes (vectors.h), which finds most of a query's nearest without visiting the
/// rest. It only grows: the caller passes over labels that no longer count. Any thread may call it at any
/// time.
class VectorGraph {
 public:
  explicit VectorGraph(std::size_t dimensions);
  ~VectorGraph();

  /// A graph from its `links`, or null if they are not those of such a graph. `code_of` is asked for each
  /// label once, and gives nothing for a vector that is gone.
  static std::unique_ptr<VectorGraph> restore(std::size_t dimensions, std::string_view links,
                                              const std::function<std::string_view(std::uint64_t)>& code_of);
  /// The labels and how they are linked. It holds no vector, so erasing one leaves no copy here.
  std::string links() const;

  void add(std::uint64_t label, std::string_view code);
  std::size_t size() const;
  /// Up to `count` codes, the nearest last. Asking for more makes it likelier that the best are among them.
  std::vector<Near> nearest(std::string_view code, std::size_t count) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace respool
