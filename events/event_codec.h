#pragma once

#include <string>
#include <variant>

#include "events/codec.h"
#include "events/stream.h"

// A record's events. Each is its index in the stream's variant of events, its time as an offset from the
// record's, and its members, preceded by their length. So a reader can skip events that it has no use
// for. A member added at the end of an event, or of the struct that an event ends with, reads from older
// records as its default.
namespace respool {

template <class... Events>
void append_event(Record& record, const std::variant<Events...>& event, Time time, BlobTable& table) {
  thread_local std::string members;
  members.clear();
  std::visit([&](const auto& typed) { Encoder(members, &table).write(typed); }, event);
  Encoder out(record.events);
  out.write(event.index());
  out.write(time - record.time);
  out.write_bytes(members);
}

/// Leaves the members that come after the end of the input as they are.
template <class T>
void read_what_is_there(Decoder& in, T& object) {
  for_each_member(object, [&]<class Member>(const char*, Member& member) {
    if (in.at_end()) return;
    if constexpr (Described<Member>) {
      read_what_is_there(in, member);
    } else {
      in.read(member);
    }
  });
}

/// One event of a record, not yet decoded.
struct EncodedEvent {
  std::size_t index = 0;
  Time time;
  std::string_view members;

  /// Throws DecodeError. The table may be null only for events that hold no blob.
  template <class Event>
  Event as(BlobTable* table) const {
    Event event{};
    Decoder in(members, table);
    read_what_is_there(in, event);
    return event;
  }

  template <class Variant, class Event>
  bool is() const {
    return index == boost::mp11::mp_find<Variant, Event>::value;
  }

  template <class Variant>
  Variant decode(BlobTable& table) const {
    if (index >= std::variant_size_v<Variant>) throw DecodeError("an event is of an unknown kind");
    return boost::mp11::mp_with_index<std::variant_size_v<Variant>>(
        index, [&](auto at) { return Variant(as<std::variant_alternative_t<at, Variant>>(&table)); });
  }
};

/// Calls `visit(EncodedEvent)` for each event in order. Throws DecodeError.
template <class Visit>
void for_each_event(const Record& record, Visit visit) {
  for (Decoder in(record.events); !in.at_end();) {
    const auto index = in.read<std::size_t>();
    Duration::rep time = 0;
    if (__builtin_add_overflow(record.time.time_since_epoch().count(), in.read<Duration::rep>(), &time))
      throw DecodeError("an event's time is out of range");
    visit(EncodedEvent{index, Time(Duration(time)), in.read_bytes()});
  }
}

}  // namespace respool
