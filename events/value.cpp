#include "events/value.h"

namespace respool {
namespace {

// Below this, an object's members cost more to keep apart than to store again.
constexpr std::size_t kSplitObjectBytes = 512;

List elements_of(const Json& array) {
  std::vector<Blob> elements;
  elements.reserve(array.size());
  for (const Json& element : array) elements.push_back(blob_of(element));
  return List(elements);
}

List members_of(const Json& object) {
  std::vector<Blob> members;
  members.reserve(object.size());
  for (const auto& item : object.items())
    members.emplace_back(JsonWriter().key(item.key()).json(item.value()).take());
  return List(members);
}

}  // namespace

Value Value::of(const Json& json) {
  if (json.is_array()) return of(elements_of(json));
  const std::string text = to_text(json);
  if (json.is_object() && text.size() >= kSplitObjectBytes) return {Shape::object, {}, members_of(json)};
  return {Shape::whole, Blob(text)};
}

Json Value::to_json() const {
  if (shape == Shape::whole) return json_of(blob);
  JsonWriter out;
  write(out);
  return from_text(out.take());
}

void Value::write(JsonWriter& out) const {
  if (shape == Shape::whole) {
    out.raw(blob.bytes_or("null"));
    return;
  }
  shape == Shape::array ? out.begin_array() : out.begin_object();
  list.for_each([&](const Blob& piece) { out.raw(piece.bytes()); });
  shape == Shape::array ? out.end_array() : out.end_object();
}

void write_channels(JsonWriter& out, const Channels& channels) {
  out.begin_object();
  for (const auto& [name, value] : channels) value.write(out.key(name));
  out.end_object();
}

Json to_json(const Channels& channels) {
  Json object = Json::object();
  for (const auto& [name, value] : channels) object[name] = value.to_json();
  return object;
}

}  // namespace respool
