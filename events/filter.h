#pragma once

#include <memory>
#include <vector>

#include "events/fields.h"
#include "events/lazy_json.h"

namespace respool {

/// A condition on a JSON document, itself written as a JSON object:
///
///   {"status": "open", "owner": {"team": "ops"}, "messages.-1.type": "ai", "rank": {"$gte": 3, "$lt": 10}}
///
/// Every member must hold. A key is a dotted path, and a bare value asks for equality, where null also
/// matches a missing field. An object matches in part, and may hold these operators:
///
///   $eq $ne               equality of whole values; a missing field is unequal to all but null
///   $gt $gte $lt $lte     number with number, or text with text by code point; anything else is no match
///   $in $nin              equal to one, or none, of a list
///   $exists               whether the field is there, even as null
///   $contains             part of a text, or an element of a list
///   $icontains            part of a text, or of one in a list, whatever its ASCII case
///   $size                 a number or a condition, on the elements, members or characters
///   $and $or $not         a list of conditions, or one for $not; these may also stand at the top
///
/// In place of a value, {"$path": "limit"} stands for another field. Matching never fails, and any thread may
/// match at any time.
class Filter {
 public:
  /// Matches everything.
  Filter() = default;

  /// Refuses unknown operators and operands of the wrong type. Null matches everything.
  static Result<Filter> parse(const Json& filter);
  /// The same for part of a larger document, whose reader is told of any mistake.
  static Filter read(Fields filter);

  bool matches(const Json& document) const;
  bool matches(const Lookup& lookup) const;

  /// The paths that it follows from the top of a document.
  const std::vector<JsonPath>& paths() const { return paths_; }

 private:
  /// `subject` is null at the top of the document, which is reached only through `lookup`.
  using Test = std::function<bool(const LazyJson* subject, const Lookup& lookup)>;
  class Reader;

  Test test_;
  std::vector<JsonPath> paths_;
};

}  // namespace respool
