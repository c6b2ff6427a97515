#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <boost/describe/enumerators.hpp>
#include <boost/mp11/algorithm.hpp>

#include "events/json.h"

namespace respool {

/// "; did you mean \"x\"?" for the name nearest to `given`, or a list of `names` if none is near.
std::string hint(std::string_view given, const std::vector<std::string>& names);

/// Reads the members of a JSON object from outside, checking each one's type. A missing or null member
/// gives the fallback. The first mistake, here or in a child, is kept for `status()`, so a caller reads
/// everything and checks once. The JSON must outlive the reader.
class Fields {
 public:
  /// Turns a JSON pointer into a place for messages, such as "respool.toml:12".
  using Locate = std::function<std::string(const std::string& pointer)>;

  explicit Fields(const Json& object, Locate locate = {});

  bool has(std::string_view key) { return !any(key).is_null(); }
  const Json& any(std::string_view key);
  /// An object, or null.
  const Json& object(std::string_view key);
  std::string text(std::string_view key, std::string_view fallback = {});
  std::string required_text(std::string_view key);
  /// A list of strings, or one string.
  std::vector<std::string> texts(std::string_view key);
  bool flag(std::string_view key, bool fallback = false);
  std::int64_t integer(std::string_view key, std::int64_t fallback, std::int64_t min, std::int64_t max);
  double number(std::string_view key, double fallback, double min, double max);

  /// The index in `names` of the member's text.
  std::optional<std::size_t> choice(std::string_view key, const std::vector<std::string>& names);

  /// The enumerator that the member names.
  template <class Enum>
  std::optional<Enum> choice(std::string_view key) {
    if (!has(key)) return std::nullopt;
    std::vector<std::string> names;
    std::vector<Enum> values;
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>([&](auto enumerator) {
      names.emplace_back(enumerator.name);
      values.push_back(enumerator.value);
    });
    const auto index = choice(key, names);
    return index ? std::optional(values[*index]) : std::nullopt;
  }

  /// A reader of the object at `key`; a missing one reads as empty.
  Fields child(std::string_view key);
  /// Readers of the objects in the list at `key`.
  std::vector<Fields> children(std::string_view key);
  std::vector<std::string> keys() const;
  /// The keys that have been asked for so far, in order.
  std::vector<std::string> known_keys() const;
  const Json& json() const { return *object_; }

  /// Records a mistake in the member `key`, or in this object if `key` is empty.
  void refuse(std::string_view key, std::string_view problem);
  /// Records a mistake for a member that nothing has asked for.
  void refuse_unknown();
  /// The member's place and dotted path, as messages begin.
  std::string describe(std::string_view key) const;
  Result<> status() const;

 private:
  struct Shared {
    Locate locate;
    std::optional<Error> error;
  };

  Fields(const Json& object, std::vector<std::string> path, std::shared_ptr<Shared> shared);
  const Json& typed(std::string_view key, bool (Json::*is_right)() const noexcept, std::string_view type);

  const Json* object_;
  std::vector<std::string> path_;
  std::shared_ptr<Shared> shared_;
  std::string asked_;  // the keys asked for, each followed by a NUL
};

}  // namespace respool
