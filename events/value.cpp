#include "events/value.h"

#include "events/python_values.h"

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

Blob Value::whole() const {
  if (shape == Shape::whole) return blob;
  std::string bytes(blob.bytes());
  list.for_each([&](const Blob& piece) { bytes += piece.bytes(); });
  return Blob(bytes, blob.codec());
}

Json Value::to_json() const {
  if (shape == Shape::whole) return json_of(blob);
  JsonWriter out;
  write(out);
  return from_text(out.take());
}

void Value::write(JsonWriter& out) const {
  if (shape == Shape::whole) return write_blob(out, blob);
  if (shape == Shape::joined) return write_blob(out, whole());
  shape == Shape::array ? out.begin_array() : out.begin_object();
  list.for_each([&](const Blob& piece) { write_blob(out, piece); });
  shape == Shape::array ? out.end_array() : out.end_object();
}

Json json_of(const Blob& blob) {
  if (!blob) return {};
  return blob.codec().empty() ? from_text(blob.bytes()) : from_text(python_to_json(blob));
}

void write_blob(JsonWriter& out, const Blob& blob) {
  blob.codec().empty() ? out.raw(blob.bytes_or("null")) : out.raw(python_to_json(blob));
}

void write_channels(JsonWriter& out, const Channels& channels) {
  if (channels.size() == 1 && channels.contains(kWholeState)) return channels.begin()->second.write(out);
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
