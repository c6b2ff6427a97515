#include "memory/search/vector_graph.h"

#include <cstring>
#include <map>
#include <mutex>
#include <shared_mutex>

#include <boost/unordered/unordered_flat_map.hpp>
#include <hnswlib/hnswlib.h>

#include "events/codec.h"
#include "memory/search/vectors.h"

namespace respool {
namespace {

// hnswlib's own defaults.
constexpr std::size_t kGraphLinks = 16;
constexpr std::size_t kGraphBuildWidth = 200;
constexpr std::size_t kGraphFirstCapacity = 1024;

}  // namespace

class CodeSpace : public hnswlib::SpaceInterface<float> {
 public:
  explicit CodeSpace(std::size_t dimensions) : bytes_(code_bytes(dimensions)) {}

  std::size_t get_data_size() override { return bytes_; }
  void* get_dist_func_param() override { return &bytes_; }
  hnswlib::DISTFUNC<float> get_dist_func() override {
    return [](const void* left, const void* right, const void* bytes) {
      return 1 - code_similarity(static_cast<const char*>(left), static_cast<const char*>(right),
                                 *static_cast<const std::size_t*>(bytes));
    };
  }

 private:
  std::size_t bytes_;
};

// hnswlib saves only to a file of its own, vectors included, so saving and restoring use its public members.
struct VectorGraph::Impl {
  explicit Impl(std::size_t dimensions)
      : space(dimensions), hnsw(&space, kGraphFirstCapacity, kGraphLinks, kGraphBuildWidth) {
    // To prefetch, hnswlib reads one link past the end of a full list, so each list gets room for it.
    hnsw.size_links_per_element_ += sizeof(hnswlib::tableint);
  }

  /// Appends a node whose links are known. Throws DecodeError.
  void restore_node(std::uint64_t label, std::string_view base, std::string_view upper,
                    std::string_view code) {
    if (base.size() != hnsw.size_links_level0_ || upper.size() % hnsw.size_links_per_element_ != 0)
      throw DecodeError("links of another size");
    const auto node = static_cast<hnswlib::tableint>(hnsw.cur_element_count);
    std::memcpy(hnsw.get_linklist0(node), base.data(), base.size());
    hnsw.setExternalLabel(node, label);
    std::memset(hnsw.getDataByInternalId(node), 0, hnsw.data_size_);
    code.copy(hnsw.getDataByInternalId(node), hnsw.data_size_);
    const int level = static_cast<int>(upper.size() / hnsw.size_links_per_element_);
    if (level > 0) {
      hnsw.linkLists_[node] =
          static_cast<char*>(std::malloc(upper.size() + 1));  // as hnswlib does; it frees them
      if (hnsw.linkLists_[node] == nullptr) throw std::bad_alloc();
      upper.copy(hnsw.linkLists_[node], upper.size());
    }
    hnsw.element_levels_[node] = level;
    if (level > hnsw.maxlevel_) {
      hnsw.maxlevel_ = level;
      hnsw.enterpoint_node_ = node;
    }
    ++hnsw.cur_element_count;
    nodes_by_hash.emplace(std::hash<std::string_view>()(code), node);
  }

  /// Nodes with one code would link only to each other, and a walk that met them would never get out.
  void add(std::uint64_t label, std::string_view code) {
    const auto [known, is_new] =
        nodes_by_hash.emplace(std::hash<std::string_view>()(code), hnsw.cur_element_count);
    if (!is_new && code == std::string_view(hnsw.getDataByInternalId(known->second), hnsw.data_size_)) {
      copies[hnsw.getExternalLabel(known->second)].push_back(label);
      ++copy_count;
      return;
    }
    if (hnsw.cur_element_count == hnsw.max_elements_) hnsw.resizeIndex(hnsw.max_elements_ * 3 / 2);
    hnsw.addPoint(code.data(), label);
    hnsw.label_lookup_.clear();  // it serves updates and deletions, of which there are none
  }

  /// Readers pass through `turnstile` first, so a stream of them cannot keep a writer out for ever.
  std::shared_lock<std::shared_mutex> lock_to_read() {
    const std::scoped_lock turn(turnstile);
    return std::shared_lock(mutex);
  }

  CodeSpace space;
  hnswlib::HierarchicalNSW<float> hnsw;
  boost::unordered_flat_map<std::size_t, hnswlib::tableint> nodes_by_hash;
  std::map<std::uint64_t, std::vector<std::uint64_t>> copies;  // by the label of their node
  std::size_t copy_count = 0;
  std::mutex turnstile;
  std::shared_mutex mutex;
};

VectorGraph::VectorGraph(std::size_t dimensions) : impl_(std::make_unique<Impl>(dimensions)) {}
VectorGraph::~VectorGraph() = default;

std::unique_ptr<VectorGraph> VectorGraph::restore(
    std::size_t dimensions, std::string_view links,
    const std::function<std::string_view(std::uint64_t)>& code_of) try {
  Decoder in(links);
  const auto count = in.read<std::size_t>();
  if (count > links.size()) return nullptr;
  auto graph = std::make_unique<VectorGraph>(dimensions);
  graph->impl_->hnsw.resizeIndex(count + kGraphFirstCapacity);
  graph->impl_->hnsw.level_generator_.seed(count);
  for (std::size_t node = 0; node < count; ++node) {
    const auto label = in.read<std::uint64_t>();
    const std::string_view base = in.read_bytes();
    graph->impl_->restore_node(label, base, in.read_bytes(), code_of(label));
  }
  // A copy whose node's vector is gone gets a node of its own.
  for (const auto label : in.read<std::vector<std::uint64_t>>()) {
    if (const std::string_view code = code_of(label); code.size() == code_bytes(dimensions))
      graph->impl_->add(label, code);
  }
  return graph;
} catch (const DecodeError&) {
  return nullptr;
}

std::string VectorGraph::links() const {
  const auto lock = impl_->lock_to_read();
  const auto& hnsw = impl_->hnsw;
  std::string bytes;
  Encoder out(bytes);
  out.write(hnsw.cur_element_count);
  for (hnswlib::tableint node = 0; node < hnsw.cur_element_count; ++node) {
    out.write(hnsw.getExternalLabel(node));
    out.write_bytes({reinterpret_cast<const char*>(hnsw.get_linklist0(node)), hnsw.size_links_level0_});
    const std::size_t upper = hnsw.element_levels_[node] * hnsw.size_links_per_element_;
    out.write_bytes(upper > 0 ? std::string_view(hnsw.linkLists_[node], upper) : "");
  }
  out.write(impl_->copy_count);
  for (const auto& [node, labels] : impl_->copies) {
    for (const std::uint64_t label : labels) out.write(label);
  }
  return bytes;
}

void VectorGraph::add(std::uint64_t label, std::string_view code) {
  const std::scoped_lock turn(impl_->turnstile);
  const std::scoped_lock lock(impl_->mutex);
  impl_->add(label, code);
}

std::size_t VectorGraph::size() const {
  const auto lock = impl_->lock_to_read();
  return impl_->hnsw.cur_element_count + impl_->copy_count;
}

std::vector<Near> VectorGraph::nearest(std::string_view code, std::size_t count) const {
  const auto lock = impl_->lock_to_read();
  std::vector<Near> found;
  for (auto queue = impl_->hnsw.searchKnn(code.data(), count); !queue.empty(); queue.pop()) {
    Near& near = found.emplace_back(Near{1 - queue.top().first, queue.top().second});
    if (const auto copies = impl_->copies.find(near.label); copies != impl_->copies.end())
      near.copies = copies->second;
  }
  return found;
}

}  // namespace respool
