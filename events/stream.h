#pragma once

#include <cstdint>
#include <string>

#include "events/error.h"
#include "events/time.h"

namespace respool {

enum class StreamKind : std::uint8_t { thread = 1, memory = 2, cron = 3 };
BOOST_DESCRIBE_ENUM(StreamKind, thread, memory, cron)

/// Names the events of one actor. A space is a wall: nothing is shared between two of them.
struct StreamKey {
  std::string space;  // empty for the default space
  StreamKind kind = StreamKind::thread;
  std::string name;

  auto operator<=>(const StreamKey&) const = default;
};
BOOST_DESCRIBE_STRUCT(StreamKey, (), (space, kind, name))

/// Begins the name of a space that holds the server's own items, such as keys. No request can address one.
inline constexpr char kServerSpaceMark = '#';

/// How far a stream has come. Deleting a stream ends its incarnation; the next one starts again at
/// sequence 1, so that the name can be used again and a writer from before is still refused.
struct StreamVersion {
  Time incarnation;            // when its first record was made
  std::uint64_t sequence = 0;  // 0 while it has no record
  std::uint64_t base = 0;      // the records up to this one are void: the next restates all that matters

  /// Of a record: whether reading its stream begins with it.
  bool is_first() const { return sequence == base + 1; }
  bool is_rebase() const { return base > 0 && is_first(); }

  auto operator<=>(const StreamVersion&) const = default;
};
BOOST_DESCRIBE_STRUCT(StreamVersion, (), (incarnation, sequence, base))

/// A place in the log of all streams. Positions rise, may have gaps and are never reused; 0 is before all.
using Position = std::uint64_t;

/// The due time of a stream whose work is under way: it needs waking only after a restart.
inline constexpr Time kDueAtRestart{};

template <class Event>
struct Timed {
  Time time;
  Event event;
};

/// What an actor commits at once: all of these events, or none.
struct Record {
  StreamKey stream;
  StreamVersion version;
  Time time;
  bool ends_stream = false;
  std::string events;     // written by events/event_codec.h
  Position position = 0;  // given by the journal
};
BOOST_DESCRIBE_STRUCT(Record, (), (stream, version, time, ends_stream, events))

}  // namespace respool
