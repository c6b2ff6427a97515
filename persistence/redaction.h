#pragma once

#include <map>

#include "events/event_codec.h"
#include "events/memory_events.h"

namespace respool {

/// What a compaction takes out of namespaces that live on: the past of items that have expired or been
/// erased, and what erased jobs were told. Records keep their places, and what is left of them gives the
/// same items, jobs and rows. Throws DecodeError.
class Redaction {
 public:
  /// Takes note of what `record` expires or erases. Give records in order.
  void learn(const Record& record);
  /// Whether it changed the record.
  bool apply_to(Record& record) const;
  /// If so, a snapshot of the stream may still name what is erased.
  bool erases_from(const StreamKey& stream) const;

 private:
  /// An event's place in the log: its record's position, and its index there.
  using Place = std::pair<Position, std::size_t>;

  struct Removals {
    std::map<std::string, Place> keys;
    std::map<CallId, Place> jobs;
    std::map<std::string, Place> tasks;
    bool has_erasure = false;
    Position last = 0;

    /// None if nothing is left of it.
    std::optional<MemoryEvent> what_is_left(MemoryEvent event, Place place) const;
  };

  std::map<StreamKey, Removals> streams_;
};

}  // namespace respool
