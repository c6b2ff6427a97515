#include "graph/replay/changes.h"

#include <algorithm>

#include <boost/algorithm/string/split.hpp>

namespace respool {
namespace {

// Aligning takes time and memory by the product of the two lengths. Past this, pieces pair by position.
constexpr std::size_t kMostAlignedPairs = 4'000'000;

using Pieces = std::vector<std::string_view>;
using Pointer = Json::json_pointer;

/// `removed` pieces at `from` in the one sequence gave way to `added` pieces at `to` in the other.
struct Hunk {
  std::size_t from = 0;
  std::size_t removed = 0;
  std::size_t to = 0;
  std::size_t added = 0;
};

/// Splits `whole` around a longest common subsequence.
std::vector<Hunk> split_hunk(const Pieces& before, const Pieces& after, const Hunk& whole) {
  const auto is_same = [&](std::size_t i, std::size_t j) {
    return i < whole.removed && j < whole.added && before[whole.from + i] == after[whole.to + j];
  };
  std::vector common(whole.removed + 1, std::vector<std::uint32_t>(whole.added + 1));
  for (std::size_t i = whole.removed; i-- > 0;) {
    for (std::size_t j = whole.added; j-- > 0;)
      common[i][j] = is_same(i, j) ? common[i + 1][j + 1] + 1 : std::max(common[i + 1][j], common[i][j + 1]);
  }
  std::vector<Hunk> hunks{{.from = whole.from, .to = whole.to}};
  for (std::size_t i = 0, j = 0; i < whole.removed || j < whole.added;) {
    if (is_same(i, j)) {
      hunks.push_back({.from = whole.from + ++i, .to = whole.to + ++j});
    } else if (j == whole.added || (i < whole.removed && common[i + 1][j] >= common[i][j + 1])) {
      ++hunks.back().removed;
      ++i;
    } else {
      ++hunks.back().added;
      ++j;
    }
  }
  return hunks;
}

/// In order. Some may be empty.
std::vector<Hunk> hunks_between(const Pieces& before, const Pieces& after) {
  const auto [first_before, first_after] = std::ranges::mismatch(before, after);
  const auto [last_before, last_after] = std::mismatch(before.rbegin(), std::reverse_iterator(first_before),
                                                       after.rbegin(), std::reverse_iterator(first_after));
  const std::size_t start = first_before - before.begin();
  const Hunk whole{start, static_cast<std::size_t>(last_before.base() - first_before), start,
                   static_cast<std::size_t>(last_after.base() - first_after)};
  const std::size_t pairs = whole.removed * whole.added;
  return pairs > 1 && pairs <= kMostAlignedPairs ? split_hunk(before, after, whole) : std::vector{whole};
}

std::vector<std::string> lines_in(const Json& text) {
  std::vector<std::string> lines;
  return boost::split(lines, text.get_ref<const std::string&>(), [](char c) { return c == '\n'; });
}

/// Null for two texts of one line each.
Json changed_lines(const Json& before_text, const Json& after_text) {
  const auto before = lines_in(before_text);
  const auto after = lines_in(after_text);
  Json lines;
  if (before.size() == 1 && after.size() == 1) return lines;
  const auto add = [&](char sign, const auto& source, std::size_t from, std::size_t to) {
    for (; from < to; ++from) lines.push_back(sign + source[from]);
  };
  std::size_t passed = 0;
  for (const Hunk& hunk : hunks_between({before.begin(), before.end()}, {after.begin(), after.end()})) {
    add(' ', before, passed, hunk.from);
    passed = hunk.from + hunk.removed;
    add('-', before, hunk.from, passed);
    add('+', after, hunk.to, hunk.to + hunk.added);
  }
  add(' ', before, passed, before.size());
  return lines;
}

Pieces pieces_in(const List& list) {
  Pieces pieces;
  pieces.reserve(list.size());
  list.for_each([&](const Blob& piece) { pieces.push_back(piece.bytes()); });
  return pieces;
}

bool is_same_list(const List& a, const List& b) {
  // The pieces of one thread share their bytes, which spares reading a whole conversation at each step.
  const auto is_same = [](std::string_view x, std::string_view y) { return x.data() == y.data() || x == y; };
  return a.size() == b.size() && (a.empty() || std::ranges::equal(pieces_in(a), pieces_in(b), is_same));
}

class Comparison {
 public:
  /// Null stands for an absent channel.
  void compare(const Pointer& path, const Value* before, const Value* after) {
    if (before && after && before->shape == Shape::array && after->shape == Shape::array)
      return compare(path, before->list, after->list);
    const auto json = [](const Value* value) {
      return value ? std::optional(value->to_json()) : std::nullopt;
    };
    compare(path, json(before), json(after));
  }

  Json take() { return std::move(changes_); }

 private:
  using Side = std::optional<Json>;

  void compare(const Pointer& path, const List& before, const List& after) {
    const auto element = [](const List& list, std::size_t start, std::size_t count, std::size_t i) {
      return i < count ? Side(Value{.blob = list.at(start + i)}.to_json()) : std::nullopt;
    };
    for (const auto& [from, removed, to, added] : hunks_between(pieces_in(before), pieces_in(after))) {
      for (std::size_t i = 0; i < std::max(removed, added); ++i) {
        compare(path / ((i < added ? to : from) + i), element(before, from, removed, i),
                element(after, to, added, i));
      }
    }
  }

  void compare(const Pointer& path, const Side& before, const Side& after) {
    if (before && after && before->is_object() && after->is_object())
      return compare_members(path, *before, *after);
    if (before && after && before->is_array() && after->is_array())
      return compare(path, Value::of(*before).list, Value::of(*after).list);
    if (before && after && *before == *after) return;
    Json& change = changes_.emplace_back(Json{{"path", path.to_string()}});
    if (before) change["before"] = *before;
    if (after) change["after"] = *after;
    if (!before || !after || !before->is_string() || !after->is_string()) return;
    if (Json lines = changed_lines(*before, *after); !lines.is_null()) change["lines"] = std::move(lines);
  }

  void compare_members(const Pointer& path, const Json& before, const Json& after) {
    for (const auto& item : before.items()) {
      const auto other = after.find(item.key());
      compare(path / item.key(), Side(item.value()), other == after.end() ? std::nullopt : Side(*other));
    }
    for (const auto& item : after.items()) {
      if (!before.contains(item.key())) compare(path / item.key(), std::nullopt, Side(item.value()));
    }
  }

  Json changes_ = Json::array();
};

}  // namespace

Json changes_between(const Channels& before, const Channels& after) {
  Comparison comparison;
  for (const auto& [name, value] : before) {
    const auto found = after.find(name);
    const Value* other = found == after.end() ? nullptr : &found->second;
    const bool is_same = other && other->shape == value.shape && other->blob == value.blob &&
                         is_same_list(other->list, value.list);
    if (!is_same) comparison.compare(Pointer() / name, &value, other);
  }
  for (const auto& [name, value] : after) {
    if (!before.contains(name)) comparison.compare(Pointer() / name, nullptr, &value);
  }
  return comparison.take();
}

}  // namespace respool
