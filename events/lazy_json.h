#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "events/value.h"

namespace respool {

/// A JSON value, or none. A channel's list stays unparsed while only its size or one element is wanted.
/// Cheap to copy.
class LazyJson {
 public:
  LazyJson() = default;
  /// `json` must outlive the result and its children.
  static LazyJson borrowed(const Json& json);
  static LazyJson owned(Json json);
  static LazyJson of(const Value& value);

  explicit operator bool() const { return json_ || list_; }
  /// An object's member, or a list's element by an index that counts from the end if it is negative.
  LazyJson child(std::string_view step) const;
  /// Of a list, else none.
  std::optional<std::size_t> list_size() const;
  /// Null if there is no value.
  const Json& json() const;

 private:
  mutable std::shared_ptr<const Json> json_;
  std::optional<List> list_;
};

/// Finds a top-level field by name.
using Lookup = std::function<LazyJson(std::string_view name)>;

/// A dotted path such as "messages.-1.content".
class JsonPath {
 public:
  explicit JsonPath(std::string_view dotted);

  const std::string& text() const { return text_; }
  const std::string& first() const { return steps_.front(); }
  const std::vector<std::string>& steps() const { return steps_; }

  LazyJson find(const Lookup& lookup) const;
  LazyJson find(const LazyJson& within) const;

 private:
  LazyJson follow_rest(LazyJson first) const;

  std::string text_;
  std::vector<std::string> steps_;  // never empty
};

}  // namespace respool
