#pragma once

#include <functional>
#include <initializer_list>
#include <memory>

#include "events/thread_events.h"

// A thread has one stream, of moments. Both of the Agent Server's protocols are written from it.
namespace respool {

/// Rises along a thread's stream, with gaps, and is the same whenever a moment is told. It is the position of
/// the logged event or token that the moment derives from, the moment's number among those of that event, and
/// a slot for each frame that a protocol makes of it. JavaScript can hold it for the first 2^30 positions.
using StreamId = std::uint64_t;
inline constexpr StreamId kSlotsPerMoment = 64;
inline constexpr StreamId kMomentsPerEvent = 131072;

constexpr StreamId first_id_at(std::uint64_t position) {
  return position * kMomentsPerEvent * kSlotsPerMoment;
}
constexpr StreamId last_id_at(std::uint64_t position) { return first_id_at(position + 1) - 1; }
constexpr std::uint64_t position_of(StreamId id) { return id / first_id_at(1); }

class Topics {
 public:
  Topics() = default;
  Topics(std::initializer_list<Topic> topics) {
    for (const Topic topic : topics) bits_ |= bit_of(topic);
  }

  static Topics all() { return of_bits(~std::uint32_t{0}); }

  std::uint32_t bits() const { return bits_; }
  static Topics of_bits(std::uint32_t bits) {
    Topics topics;
    topics.bits_ = bits;
    return topics;
  }

  bool has(Topic topic) const { return (bits_ & bit_of(topic)) != 0; }
  bool empty() const { return bits_ == 0; }
  void add(Topics more) { bits_ |= more.bits_; }

 private:
  static std::uint32_t bit_of(Topic topic) { return 1U << static_cast<unsigned>(topic); }

  std::uint32_t bits_ = 0;
};

/// What a stream in these modes is written from.
Topics topics_of(const StreamModes& modes);

struct RunLabel {
  RunId id;
  std::string graph;
  StreamOptions streaming;
};

/// How a run or a subgraph ended.
struct Conclusion {
  RunStatus status = RunStatus::success;
  std::optional<Error> error;
  bool is_paused = false;
  bool has_questions = false;
  bool has_begun = true;
};

/// Where a moment took place. The tokens of a message share one.
struct Scene {
  std::shared_ptr<const RunLabel> run;  // null for an edit of the state
  std::string ns;                       // of the subgraph
  std::string node;
  std::int64_t step = 0;
  std::string message_id;
  std::string message_metadata;  // JSON
  Conclusion conclusion;
};

/// It never changes and needs no thread, so anyone may write it out at any time. Large content is held by
/// reference to what the thread stores, so a moment that waits for a slow reader costs little.
struct StreamMoment {
  StreamId id = 0;
  Time time;
  Topic topic = Topic::values;
  std::shared_ptr<const Scene> scene;
  std::string json;  // the content, unless it is made by `writer`
  std::function<void(JsonWriter&)> writer;

  void write(JsonWriter& out) const { writer ? writer(out) : static_cast<void>(out.raw(json)); }
  std::string text() const;
};

using MomentPtr = std::shared_ptr<const StreamMoment>;
using Moments = std::vector<MomentPtr>;

}  // namespace respool
