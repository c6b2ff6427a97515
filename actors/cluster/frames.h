#pragma once

#include "events/codec.h"

namespace respool {

/// What one node says to another about a forwarded letter.
enum class Saying : std::uint8_t {
  // To the stream's owner
  letter,
  has_room,
  is_gone,  // of its follower
  // And back
  sent_back,
  accepted,
  reply,
  opened,  // from here on, what the follower's stand-in is told
  moment,
  caught_up,
  wants_room,
  moved,
  closed,
};

struct Frame {
  Saying saying = Saying::letter;
  std::uint64_t call = 0;  // numbers the letter at the node that it came from
  std::string_view bytes;
  std::uint64_t after = 0;  // the stand-in's
};
BOOST_DESCRIBE_STRUCT(Frame, (), (saying, call, bytes, after))

}  // namespace respool
