#pragma once

#include <limits>
#include <ranges>

#include "events/event_codec.h"
#include "events/event_json.h"
#include "persistence/derived_store.h"

// Reading a stream into a state, and writing a state as a snapshot, for any kind of State. A State names
// its `Event`, and has `apply`, `needs_past` and `present_of`; graph/thread.h describes them.
namespace respool {

/// A state with all that is needed to go on appending to its stream.
template <class State>
struct StreamState {
  State state;
  BlobTable table;
  StreamVersion version;
  std::size_t snapshot_bytes = 0;
  std::size_t tail_bytes = 0;  // logged since the snapshot
  std::size_t weight = 0;      // about what it takes in memory
};

/// What an event of `bytes` adds to a state in memory, as measured on chat threads.
inline std::size_t weight_of_event(std::size_t bytes) { return bytes + 750; }

/// The snapshot has blob numbers of its own, so it also says which number each blob has in the stream.
template <class State>
Snapshot snapshot_of(const StreamState<State>& stream) {
  Snapshot snapshot{stream.version};
  BlobTable own;
  Encoder out(snapshot.bytes, &own);
  out.write(present_of(stream.state));
  out.write(stream.table.recent_lists());
  for (std::uint64_t i = 0; i < own.count(); ++i) out.write(stream.table.number_of(*own.find(i)));
  out.write(stream.table.count());
  return snapshot;
}

/// Throws DecodeError.
template <class State>
StreamState<State> restore(const Snapshot& snapshot) {
  const std::size_t bytes = snapshot.bytes.size();
  StreamState<State> stream{.version = snapshot.version, .snapshot_bytes = bytes, .weight = 2 * bytes};
  BlobTable own;
  Decoder in(snapshot.bytes, &own);
  in.read(stream.state);
  const auto lists = in.read<std::vector<List>>();
  for (const List& list : lists | std::views::reverse) stream.table.note_list(list, std::nullopt);
  for (std::uint64_t i = 0; i < own.count(); ++i) {
    if (const auto number = in.read<std::optional<std::uint64_t>>()) stream.table.add(*own.find(i), *number);
  }
  stream.table.set_count(in.read<std::uint64_t>());
  return stream;
}

/// Applies a logged event, and returns it. Throws DecodeError.
template <class State>
typename State::Event fold_event(StreamState<State>& stream, const EncodedEvent& encoded) {
  auto event = encoded.decode<typename State::Event>(stream.table);
  if (needs_past(stream.state, event)) throw DecodeError("an event refers to something before the snapshot");
  apply(stream.state, event, encoded.time);
  stream.weight += weight_of_event(encoded.members.size());
  return event;
}

/// Reads streams. Its calls block, so they belong on a pool.
template <class State>
class StreamReader {
 public:
  using Event = typename State::Event;

  StreamReader(const Journal& journal, const DerivedStore& derived, StreamKey stream)
      : journal_(journal), derived_(derived), stream_(std::move(stream)) {}

  /// Gives `use` the snapshot and the records after it, or all records if it throws DecodeError at that.
  template <class Use>
  auto read(Use use) const {
    return with_best_start(std::numeric_limits<std::uint64_t>::max(), use);
  }

  /// From the snapshot and the records after it, if that serves.
  Result<StreamState<State>> load() const { return read(fold); }

  Result<StreamState<State>> load_from_start() const { return with_best_start(0, fold); }

  /// Up to `limit` records after sequence `after`, as a JSON array for people to read.
  Result<std::string> describe(std::uint64_t after, std::size_t limit) const {
    return with_best_start(after, [&](StreamState<State> start, const std::vector<Record>& records) {
      JsonWriter out;
      out.begin_array();
      for (const Record& record : records) {
        if (record.version.sequence > std::max(after, record.version.base) + limit) break;
        if (record.version.sequence > after) {
          write_record(out, record, start.table);
        } else {
          for_each_event(record, [&](const EncodedEvent& encoded) { encoded.decode<Event>(start.table); });
        }
      }
      return out.end_array().take();
    });
  }

 private:
  /// Gives `use` a state no newer than sequence `newest`, and the records after it. A snapshot is only a
  /// short cut: if the records reach back past what it holds, the stream is read from its start.
  template <class Use>
  auto with_best_start(std::uint64_t newest, Use use) const -> Result<decltype(use({}, {}))> {
    const auto snapshot = newest > 0 ? derived_.snapshot(stream_) : std::nullopt;
    if (snapshot && snapshot->version.sequence <= newest) {
      // The snapshot's own record is read too, which shows that it is of this incarnation.
      RESPOOL_TRY(records, journal_.read(stream_, snapshot->version.sequence - 1));
      if (!records.empty() && records.front().version == snapshot->version) {
        records.erase(records.begin());
        if (auto used = guarded([&] { return use(restore<State>(*snapshot), records); })) return used;
      }
    }
    RESPOOL_TRY(records, journal_.read(stream_, 0));
    return guarded([&] { return use({}, records); });
  }

  static StreamState<State> fold(StreamState<State> stream, const std::vector<Record>& records) {
    for (const Record& record : records) {
      for_each_event(record, [&](const EncodedEvent& encoded) { fold_event(stream, encoded); });
      stream.version = record.version;
      stream.tail_bytes += record.events.size();
    }
    return stream;
  }

  static void write_record(JsonWriter& out, const Record& record, BlobTable& table) {
    out.begin_object().key("seq").json(record.version.sequence).key("position").json(record.position);
    out.key("time").text(iso_time(record.time)).key("events").begin_array();
    for_each_event(record, [&](const EncodedEvent& encoded) {
      StructWriter(out).write_event(encoded.decode<Event>(table));
    });
    out.end_array().end_object();
  }

  const Journal& journal_;
  const DerivedStore& derived_;
  StreamKey stream_;
};

}  // namespace respool
