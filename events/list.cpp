#include "events/list.h"

#include <algorithm>

namespace respool {
namespace {

// An append copies the last leaf, so leaves stay small.
constexpr std::size_t kLeafSize = 8;
// A search reads the stretch at either end, and asks each of the others for its hashes.
constexpr std::size_t kStretchSize = 512;
// With more keys than this, reading a stretch is as quick as asking it.
constexpr std::size_t kMostKeysAsked = 256;

std::uint32_t hash_of_key(std::string_view key) {
  return static_cast<std::uint32_t>(std::hash<std::string_view>()(key));
}

}  // namespace

List::List(std::span<const Blob> elements) : root_(build(elements)) {}

const Blob& List::at(std::size_t index) const {
  const Node* node = root_.get();
  while (node->left) {
    const bool is_left = index < node->left->size;
    if (!is_left) index -= node->left->size;
    node = is_left ? node->left.get() : node->right.get();
  }
  return node->elements[index];
}

List List::slice(std::size_t from, std::size_t to) const {
  return List(cut(root_, from, std::min(to, size())));
}

List List::operator+(const List& tail) const { return List(join(root_, tail.root_)); }

std::vector<Blob> List::to_vector() const {
  std::vector<Blob> elements;
  elements.reserve(size());
  for_each([&](const Blob& element) { elements.push_back(element); });
  return elements;
}

std::size_t List::common_prefix(const List& other) const {
  if (is_copy_of(other)) return size();
  const auto own = to_vector();
  const auto others = other.to_vector();
  return std::ranges::mismatch(own, others).in1 - own.begin();
}

std::vector<std::pair<std::size_t, List>> List::stretches_with(std::span<const std::string_view> keys,
                                                               KeyOf key_of) const {
  if (size() <= kStretchSize || keys.size() > kMostKeysAsked) return {{0, *this}};
  Hashes wanted(keys.size());
  std::ranges::transform(keys, wanted.begin(), hash_of_key);
  const auto may_have_one = [&](const Node& node) {
    const Hashes& hashes = hashes_of(node, key_of);
    return std::ranges::any_of(wanted, [&](auto hash) { return std::ranges::binary_search(hashes, hash); });
  };

  std::vector<std::pair<std::size_t, List>> stretches;
  std::size_t at = 0;
  for (std::vector<const Tree*> ahead{&root_}; !ahead.empty();) {
    const Tree& tree = *ahead.back();
    ahead.pop_back();
    if (tree->size > kStretchSize) {
      ahead.insert(ahead.end(), {&tree->right, &tree->left});
      continue;
    }
    // Each append or trim builds an end anew, so its hashes would serve only once.
    if (at == 0 || ahead.empty() || may_have_one(*tree)) stretches.emplace_back(at, List(tree));
    at += tree->size;
  }
  return stretches;
}

const List::Hashes& List::hashes_of(const Node& node, KeyOf key_of) {
  const Hashes* known = node.key_hashes.load();
  if (known) return *known;
  auto hashes = std::make_unique<Hashes>();
  hashes->reserve(node.size);
  const auto add = [&](const Blob& element) { hashes->push_back(hash_of_key(key_of(element))); };
  walk(node, add);
  std::ranges::sort(*hashes);
  return node.key_hashes.compare_exchange_strong(known, hashes.get()) ? *hashes.release() : *known;
}

List::Node::Node(Tree first, Tree second)
    : left(std::move(first)),
      right(std::move(second)),
      size(left->size + right->size),
      height(std::max(left->height, right->height) + 1) {}

List::Tree List::leaf(std::vector<Blob> elements) {
  return std::make_shared<const Node>(std::move(elements));
}

List::Tree List::branch(Tree left, Tree right) {
  return std::make_shared<const Node>(std::move(left), std::move(right));
}

/// A branch over trees whose heights differ by at most two.
List::Tree List::balanced(Tree left, Tree right) {
  if (left->height > right->height + 1) {
    if (left->left->height >= left->right->height) return branch(left->left, branch(left->right, right));
    return branch(branch(left->left, left->right->left), branch(left->right->right, right));
  }
  if (right->height > left->height + 1) {
    if (right->right->height >= right->left->height) return branch(branch(left, right->left), right->right);
    return branch(branch(left, right->left->left), branch(right->left->right, right->right));
  }
  return branch(std::move(left), std::move(right));
}

List::Tree List::build(std::span<const Blob> elements) {
  if (elements.empty()) return nullptr;
  if (elements.size() <= kLeafSize) return leaf({elements.begin(), elements.end()});
  const std::size_t half = elements.size() / 2;
  return branch(build(elements.first(half)), build(elements.subspan(half)));
}

List::Tree List::join(const Tree& left, const Tree& right) {
  if (!left || !right) return left ? left : right;
  if (left->height == 0 && right->height == 0 && left->size + right->size <= kLeafSize) {
    std::vector<Blob> elements;
    elements.reserve(left->size + right->size);
    elements.insert(elements.end(), left->elements.begin(), left->elements.end());
    elements.insert(elements.end(), right->elements.begin(), right->elements.end());
    return leaf(std::move(elements));
  }
  // A leaf on the right goes all the way down, to fill the last leaf.
  const bool descends_left = left->height > right->height + 1 || (right->height == 0 && left->height > 0);
  if (descends_left) return balanced(left->left, join(left->right, right));
  if (right->height > left->height + 1) return balanced(join(left, right->left), right->right);
  return branch(left, right);
}

List::Tree List::cut(const Tree& tree, std::size_t from, std::size_t to) {
  if (from >= to) return nullptr;
  if (from == 0 && to == tree->size) return tree;
  if (tree->height == 0) return build(std::span(tree->elements).subspan(from, to - from));
  const std::size_t middle = tree->left->size;
  return join(cut(tree->left, from, std::min(to, middle)),
              cut(tree->right, std::max(from, middle) - middle, std::max(to, middle) - middle));
}

}  // namespace respool
