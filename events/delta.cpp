#include "events/delta.h"

#include <algorithm>

namespace respool {

void apply_delta(Channels& channels, const Delta& delta) {
  switch (delta.edit) {
    case Edit::set: channels[delta.channel] = delta.value; break;
    case Edit::clear: channels.erase(delta.channel); break;
    case Edit::splice: {
      auto& [shape, blob, list] = channels[delta.channel];
      if (delta.value.blob) blob = delta.value.blob;
      list = list.slice(0, delta.at) + delta.value.list + list.slice(delta.at + delta.removed, list.size());
    }
  }
}

const Value* ChannelEditor::find(std::string_view channel) const {
  const auto found = channels_.find(channel);
  return found == channels_.end() ? nullptr : &found->second;
}

void ChannelEditor::set(const std::string& channel, const Value& value) {
  const Value* old = find(channel);
  if (!old || old->shape != value.shape || value.shape == Shape::whole) {
    if (!old || old->shape != value.shape || old->blob != value.blob) record({channel, Edit::set, value});
    return;
  }
  if (old->list.is_copy_of(value.list) && old->blob == value.blob) return;
  const auto before = old->list.to_vector();
  const auto after = value.list.to_vector();
  const auto [first_before, first_after] = std::ranges::mismatch(before, after);
  const auto [last_before, last_after] = std::mismatch(before.rbegin(), std::reverse_iterator(first_before),
                                                       after.rbegin(), std::reverse_iterator(first_after));
  Delta delta{channel, Edit::splice, Value::of(List({first_after, last_after.base()})),
              static_cast<std::uint64_t>(first_before - before.begin()),
              static_cast<std::uint64_t>(last_before.base() - first_before)};
  if (old->blob != value.blob) delta.value.blob = value.blob;
  if (delta.removed > 0 || !delta.value.list.empty() || delta.value.blob) record(std::move(delta));
}

void ChannelEditor::splice(const std::string& channel, std::size_t at, std::size_t removed, List inserted) {
  if (removed > 0 || !inserted.empty())
    record({channel, Edit::splice, Value::of(std::move(inserted)), at, removed});
}

void ChannelEditor::clear(const std::string& channel) {
  if (find(channel)) record({channel, Edit::clear});
}

void ChannelEditor::become(const Channels& wanted) {
  for (const auto& [channel, value] : Channels(channels_)) {
    if (!wanted.contains(channel)) clear(channel);
  }
  for (const auto& [channel, value] : wanted) set(channel, value);
}

void ChannelEditor::record(Delta delta) {
  // Written out as a list, an object's members would not be JSON.
  const Value* spliced = delta.edit == Edit::splice ? find(delta.channel) : nullptr;
  if (spliced && spliced->shape == Shape::object) delta.value.shape = Shape::object;
  apply_delta(channels_, delta);
  deltas_.push_back(std::move(delta));
}

}  // namespace respool
