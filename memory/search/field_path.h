#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "events/json.h"

namespace respool {

/// Chooses the parts of a value that are indexed, in LangGraph's grammar:
///
///   $  the whole value     a.b  a member     a[0] a[-1]  an element     a[*]  every element
///   *  every member or element               {a,b.c}  each of several paths
class FieldPath {
 public:
  /// Refuses a malformed path, saying what is wrong with it.
  static Result<FieldPath> parse(std::string_view text);

  /// Appends the text of each match that has any. An object or a list reads as lines of "name: value".
  void collect(const Json& value, std::vector<std::string>& texts) const;

 private:
  struct Step {
    enum class Kind : std::uint8_t { member, element, each_element, each_child, choice };
    Kind kind = Kind::member;
    std::string name;
    std::int64_t index = 0;
    std::vector<FieldPath> choices;
  };
  class Parser;

  std::vector<const Json*> find(const Json& value) const;
  static void follow(const Step& step, const Json& from, std::vector<const Json*>& found);

  std::vector<Step> steps_;
};

}  // namespace respool
