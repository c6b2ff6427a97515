#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "events/blob.h"

namespace respool {

/// An immutable sequence of blobs. An edit costs O(log n) and shares the rest with the original, so every
/// checkpoint of a thread holds the whole conversation and no turn copies it. Safe to share between threads.
class List {
 public:
  List() = default;
  explicit List(std::span<const Blob> elements);

  std::size_t size() const { return root_ ? root_->size : 0; }
  bool empty() const { return !root_; }

  /// Requires `index < size()`.
  const Blob& at(std::size_t index) const;
  const Blob& back() const { return at(size() - 1); }

  /// The elements in [from, to), cut to what exists.
  List slice(std::size_t from, std::size_t to) const;
  List operator+(const List& tail) const;
  std::vector<Blob> to_vector() const;
  /// Quick, and false for equal lists that were built apart.
  bool is_copy_of(const List& other) const { return root_ == other.root_; }
  /// How many elements at the start are the same in both.
  std::size_t common_prefix(const List& other) const;

  using KeyOf = std::string_view (*)(const Blob&);
  /// Stretches of the list, in order and each with its offset, outside which no element has one of `keys`.
  /// A long list remembers its keys, and shares them with its edits, so `key_of` must always be the same.
  std::vector<std::pair<std::size_t, List>> stretches_with(std::span<const std::string_view> keys,
                                                           KeyOf key_of) const;

  template <class Visit>
  void for_each(Visit visit) const {
    if (root_) walk(*root_, visit);
  }

 private:
  struct Node;
  using Tree = std::shared_ptr<const Node>;

  using Hashes = std::vector<std::uint32_t>;

  /// An AVL tree whose leaves hold the elements.
  struct Node {
    Tree left;
    Tree right;
    std::vector<Blob> elements;
    std::size_t size = 0;
    int height = 0;
    mutable std::atomic<const Hashes*> key_hashes = nullptr;  // owned, sorted, and set at most once

    Node(Tree first, Tree second);
    explicit Node(std::vector<Blob> all) : elements(std::move(all)), size(elements.size()) {}
    ~Node() { delete key_hashes.load(); }
  };

  explicit List(Tree root) : root_(std::move(root)) {}

  template <class Visit>
  static void walk(const Node& node, Visit& visit) {
    for (const Blob& element : node.elements) visit(element);
    if (node.left) walk(*node.left, visit);
    if (node.right) walk(*node.right, visit);
  }

  static const Hashes& hashes_of(const Node& node, KeyOf key_of);
  static Tree leaf(std::vector<Blob> elements);
  static Tree branch(Tree left, Tree right);
  static Tree balanced(Tree left, Tree right);
  static Tree build(std::span<const Blob> elements);
  static Tree join(const Tree& left, const Tree& right);
  static Tree cut(const Tree& tree, std::size_t from, std::size_t to);

  Tree root_;
};

}  // namespace respool
