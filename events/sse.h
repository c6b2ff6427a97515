#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace respool {

/// One server-sent event. The views last only as long as the call that receives them.
struct SseEvent {
  std::string_view type;  // "message" unless the event names one
  std::string_view data;  // its data lines, joined by "\n"
  std::string_view id;    // the last id seen, in this event or an earlier one
};

/// Reads a `text/event-stream` as the WHATWG HTML standard defines it, in time linear in its length.
/// Bytes are passed on as they came, so the caller checks their encoding and bounds their number.
/// "retry" fields are ignored, as is an event that no blank line ends.
class SseParser {
 public:
  using Handler = std::function<void(const SseEvent&)>;

  /// Calls `on_event` for each event that `bytes` completes. The stream may be cut anywhere.
  void feed(std::string_view bytes, const Handler& on_event);

 private:
  void read_line(std::string_view line, const Handler& on_event);
  void dispatch(const Handler& on_event);

  std::string unfinished_line_;
  std::string type_;
  std::string data_;
  std::string id_;
  bool at_first_line_ = true;
  bool after_carriage_return_ = false;
};

}  // namespace respool
