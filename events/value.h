#pragma once

#include <string>
#include <vector>

#include <boost/container/flat_map.hpp>

#include "events/json_writer.h"
#include "events/list.h"

namespace respool {

enum class Shape : std::uint8_t {
  whole,   // `blob` is the value
  array,   // `list` holds the elements
  object,  // `list` holds the members, each as `"key":value`
  joined,  // `blob` and then the pieces in `list` are the bytes of one value that is not JSON
};
BOOST_DESCRIBE_ENUM(Shape, whole, array, object, joined)

/// What a channel holds. Arrays and large objects are kept piece by piece, so that a change to one stores
/// only the pieces that changed. Cheap to copy.
struct Value {
  Shape shape = Shape::whole;
  Blob blob;
  List list;

  static Value of(const Json& json);
  static Value of(List elements) { return {Shape::array, {}, std::move(elements)}; }

  /// The value in one piece. Requires the shape `whole` or `joined`.
  Blob whole() const;
  Json to_json() const;
  void write(JsonWriter& out) const;
};
BOOST_DESCRIBE_STRUCT(Value, (), (shape, blob, list))

inline Blob blob_of(const Json& json) { return Blob(to_text(json)); }
/// These two also take a blob that Python wrote, and give null for none.
Json json_of(const Blob& blob);
void write_blob(JsonWriter& out, const Blob& blob);

/// The state of a graph. A channel that was never written is absent.
using Channels = boost::container::flat_map<std::string, Value, std::less<>>;

/// The one channel of a Python graph whose state is no object. It is written as its value alone.
inline constexpr const char* kWholeState = "__root__";

void write_channels(JsonWriter& out, const Channels& channels);
Json to_json(const Channels& channels);

}  // namespace respool
