#pragma once

#include <string>
#include <vector>

#include "events/value.h"

namespace respool {

enum class Edit : std::uint8_t {
  set,     // the channel becomes `value`
  splice,  // `removed` pieces at `at` give way to those of `value`, and the blob to its own if it has one
  clear,   // the channel becomes absent
};
BOOST_DESCRIBE_ENUM(Edit, set, splice, clear)

/// One change to one channel, after the reducers have run. Applying it needs no graph.
struct Delta {
  std::string channel;
  Edit edit = Edit::set;
  Value value;
  std::uint64_t at = 0;
  std::uint64_t removed = 0;
};
BOOST_DESCRIBE_STRUCT(Delta, (), (channel, edit, value, at, removed))

void apply_delta(Channels& channels, const Delta& delta);

/// Changes channels and notes the smallest deltas that say so.
class ChannelEditor {
 public:
  explicit ChannelEditor(Channels channels) : channels_(std::move(channels)) {}

  /// Null if the channel is absent. Valid until the next change.
  const Value* find(std::string_view channel) const;

  void set(const std::string& channel, const Value& value);
  void splice(const std::string& channel, std::size_t at, std::size_t removed, List inserted);
  void clear(const std::string& channel);
  /// Sets and clears until the channels are `wanted`.
  void become(const Channels& wanted);

  const Channels& channels() const { return channels_; }
  std::vector<Delta> take_deltas() { return std::move(deltas_); }

 private:
  void record(Delta delta);

  Channels channels_;
  std::vector<Delta> deltas_;
};

}  // namespace respool
