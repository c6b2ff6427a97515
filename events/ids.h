#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "events/error.h"
#include "events/time.h"

namespace respool {

using Uuid = std::array<std::uint8_t, 16>;

std::string format_uuid(const Uuid& uuid);
/// Accepts only what `format_uuid` writes.
std::optional<Uuid> parse_uuid(std::string_view text);
/// 128 bits that depend only on `text`.
Uuid hash_uuid(std::string_view text);

/// Refuses text that is empty, over `max_bytes` or not UTF-8, naming it as `what`.
Result<> check_name(std::string_view what, std::string_view text, std::size_t max_bytes);
Result<> check_id(std::string_view text);
Result<> check_space(std::string_view space);

/// Text that names one kind of thing. The empty id means none.
template <class Tag>
struct Id {
  std::string text;

  /// For text from outside.
  static Result<Id> parse(std::string_view text) {
    RESPOOL_CHECK(check_id(text));
    return Id{std::string(text)};
  }

  explicit operator bool() const { return !text.empty(); }
  auto operator<=>(const Id&) const = default;
};

using ThreadId = Id<struct ThreadTag>;
using RunId = Id<struct RunTag>;
using CheckpointId = Id<struct CheckpointTag>;
using TaskId = Id<struct TaskTag>;
using MessageId = Id<struct MessageTag>;
using CallId = Id<struct CallTag>;

/// The time and randomness of one command, so that deciding it needs no clock and can be repeated.
class Stamp {
 public:
  Stamp(Time now, const Uuid& seed) : now_(now), seed_(seed) {}

  /// The system's time and a seed that cannot be guessed.
  static Stamp fresh();

  Time now() const { return now_; }
  /// A stamp with its own sequence of ids, for work on another thread.
  Stamp split() { return {now_, next_bits()}; }
  /// A random (version 4) UUID.
  std::string uuid();
  /// A number in [0, 1).
  double fraction();
  /// A time-ordered (version 6) UUID that sorts after `latest`, even if the clock has gone back.
  CheckpointId checkpoint_after(const CheckpointId& latest);

 private:
  Uuid next_bits();

  Time now_;
  Uuid seed_;
  std::uint64_t drawn_ = 0;
};

}  // namespace respool
