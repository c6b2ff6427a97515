#pragma once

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

  template <class Visit>
  void for_each(Visit visit) const {
    if (root_) walk(*root_, visit);
  }

 private:
  struct Node;
  using Tree = std::shared_ptr<const Node>;

  /// An AVL tree whose leaves hold the elements.
  struct Node {
    Tree left;
    Tree right;
    std::vector<Blob> elements;
    std::size_t size = 0;
    int height = 0;
  };

  explicit List(Tree root) : root_(std::move(root)) {}

  template <class Visit>
  static void walk(const Node& node, Visit& visit) {
    for (const Blob& element : node.elements) visit(element);
    if (node.left) walk(*node.left, visit);
    if (node.right) walk(*node.right, visit);
  }

  static Tree leaf(std::vector<Blob> elements);
  static Tree branch(Tree left, Tree right);
  static Tree balanced(Tree left, Tree right);
  static Tree build(std::span<const Blob> elements);
  static Tree join(const Tree& left, const Tree& right);
  static Tree cut(const Tree& tree, std::size_t from, std::size_t to);

  Tree root_;
};

}  // namespace respool
