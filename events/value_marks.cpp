#include "events/value_marks.h"

#include <xxhash.h>

namespace respool {
namespace {

constexpr std::size_t kLongestMarkedBytes = 1024;

void add_value_mark(std::string_view channel, std::string_view json, std::vector<std::uint64_t>& marks) {
  if (json.empty() || json.size() > kLongestMarkedBytes || json[0] == '{' || json[0] == '[') return;
  const bool is_text = json[0] == '"';
  const Json plain = is_text ? Json() : from_text(json);
  const std::string number = plain.is_number() ? to_text(plain.get<double>() + 0.0) : "";  // 1 equals 1.0
  if (!number.empty()) json = number;
  marks.push_back(
      XXH3_64bits_withSeed(json.data(), json.size(), XXH3_64bits(channel.data(), channel.size())));
}

}  // namespace

std::vector<std::uint64_t> value_marks(const Channels& values) {
  std::vector<std::uint64_t> marks;
  for (const auto& [channel, value] : values) {
    if (value.shape == Shape::whole) add_value_mark(channel, value.blob.bytes_or(""), marks);
  }
  return marks;
}

std::vector<std::uint64_t> wanted_marks(const Json& pattern) {
  std::vector<std::uint64_t> marks;
  if (!pattern.is_object()) return marks;
  for (const auto& item : pattern.items()) add_value_mark(item.key(), to_text(item.value()), marks);
  return marks;
}

}  // namespace respool
