#pragma once

#include <string_view>

#include "events/value.h"

namespace respool {

/// What a node sees: the channels that it reads, or the argument of its Send. Nothing is parsed until it
/// is asked for, so a node pays only for what it uses.
class State {
 public:
  explicit State(Channels channels) : channels_(std::move(channels)) {}
  /// The members of `arg`, if it is an object, read as channels.
  static State of_send(const Blob& arg);

  bool has(std::string_view channel) const { return channels_.contains(channel); }
  /// Null if the channel is absent.
  Json get(std::string_view channel) const;
  /// A list channel's elements, unparsed; empty if it is absent or no list.
  List list(std::string_view channel) const;
  /// A list channel's last element, or null.
  Json last(std::string_view channel) const;
  /// Everything, or the Send's argument whatever its type.
  Json to_json() const;

  const Channels& channels() const { return channels_; }

 private:
  Channels channels_;
  Blob arg_;
};

}  // namespace respool
