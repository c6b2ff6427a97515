#include "graph/replay/export_codec.h"

#include <utility>

#include <boost/algorithm/hex.hpp>
#include <fmt/format.h>

namespace respool {
namespace {

constexpr std::size_t kShortestSharedList = 8;

}  // namespace

void ExportWriter::write_bytes(JsonWriter& out, std::string_view bytes, std::string_view codec) {
  if (codec.empty() && is_utf8(bytes)) {
    out.text(bytes);
    return;
  }
  out.begin_object().key("codec").text(codec);
  out.key("hex").text(boost::algorithm::hex(std::string(bytes))).end_object();
}

void ExportWriter::write(JsonWriter& out, const Blob& blob) {
  if (!blob) {
    out.null();
  } else if (const auto [numbered, is_new] = numbers_.emplace(blob, numbers_.size()); is_new) {
    write_bytes(out, blob.bytes(), blob.codec());
  } else {
    out.json(numbered->second);
  }
}

void ExportWriter::write(JsonWriter& out, const List& list) {
  std::size_t shared = 0;
  if (list.size() >= kShortestSharedList) {
    shared = list.common_prefix(std::exchange(long_lists_[list.at(0)], list));
  }
  if (shared > 0) {
    write(out.begin_object().key("first"), list.at(0));
    out.key("shared").json(shared).key("rest");
  }
  out.begin_array();
  list.slice(shared, list.size()).for_each([&](const Blob& element) { write(out, element); });
  out.end_array();
  if (shared > 0) out.end_object();
}

void ExportReader::read(const Json& json, Time& time) {
  const auto parsed = parse_time(json.get_ref<const std::string&>());
  if (!parsed) throw DecodeError(to_text(json) + " " + parsed.error().message);
  time = *parsed;
}

void ExportReader::read(const Json& json, std::string& text) {
  text =
      json.is_object() ? boost::algorithm::unhex(json.at("hex").get<std::string>()) : json.get<std::string>();
}

void ExportReader::read(const Json& json, Value& value) {
  read(json.at("shape"), value.shape);
  if (json.contains("blob")) read(json["blob"], value.blob);
  const Content content = value.shape == Shape::object ? Content::member : Content::value;
  if (json.contains("list")) value.list = read_list(json["list"], content);
}

void ExportReader::check(const Blob& blob, Content content) {
  if (!blob.codec().empty()) return;
  const bool is_member = content == Content::member;
  const auto parsed = is_member ? parse_json(fmt::format("{{{}}}", blob.bytes())) : parse_json(blob.bytes());
  if (!parsed) throw DecodeError("a value is not JSON: " + parsed.error().message);
  if (is_member && parsed->empty()) throw DecodeError("a member of an object is empty");
}

Blob ExportReader::read_blob(const Json& json, Content content) {
  if (json.is_null()) return {};
  if (!json.is_number()) {
    std::string bytes;
    read(json, bytes);
    numbered_.push_back({Blob(bytes, text_member(json, "codec"))});
  }
  const auto number = json.is_number() ? whole_number<std::size_t>(json) : numbered_.size() - 1;
  if (number >= numbered_.size())
    throw DecodeError(fmt::format("no earlier line holds the value {}", to_text(json)));
  auto& [blob, checked_as] = numbered_[number];
  if (std::exchange(checked_as, content) != content) check(blob, content);
  return blob;
}

List ExportReader::read_list(const Json& json, Content content) {
  List start;
  if (json.is_object()) {
    const auto& [last, checked_as] = long_lists_[read_blob(json.at("first"), content)];
    const auto shared = whole_number<std::size_t>(json.at("shared"));
    if (shared > last.size()) throw DecodeError("no earlier line holds the start of a list");
    start = last.slice(0, shared);
    if (checked_as != content) start.for_each([&](const Blob& element) { check(element, content); });
  }
  std::vector<Blob> rest;
  for (const Json& element : (json.is_object() ? json.at("rest") : json).get_ref<const Json::array_t&>()) {
    if (!rest.emplace_back(read_blob(element, content))) throw DecodeError("an element of a list is missing");
  }
  List list = start + List(rest);
  if (list.size() >= kShortestSharedList) long_lists_[list.at(0)] = {list, content};
  return list;
}

}  // namespace respool
