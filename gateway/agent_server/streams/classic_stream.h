#pragma once

#include <map>

#include "gateway/agent_server/streams/callback_events.h"
#include "gateway/agent_server/streams/remote_follower.h"

namespace respool {

/// Writes a run, or all the runs of a thread, as the server-sent events of the classic protocol.
class ClassicStream final : public RemoteFollower {
 public:
  struct Options {
    StreamModes modes;  // none for each run's own
    // A thread's stream has any of these; a run's has the first.
    bool has_run_modes = true;
    bool has_lifecycle = false;
    bool has_state_updates = false;
    std::optional<StreamId> after;
    std::string thread_path;                          // such as "/threads/1"
    std::function<void(const RunId&)> on_disconnect;  // optional
  };

  ClassicStream(const Exchange& exchange, Options options, bool is_of_run);

 private:
  void on_open(const RunId& run) override;
  void write_moment(const StreamMoment& moment) override;
  Json failure_of(const Error& error) const override;

  void write_run_end(const StreamMoment& moment);
  void write_in_modes(const StreamMoment& moment);
  void write_traced(const StreamMoment& moment, StreamMode mode, std::string_view type);
  void write_token(const StreamMoment& moment);
  void write_message(const StreamMoment& moment);
  void write_tool(const StreamMoment& moment);
  void write_subgraph(const StreamMoment& moment);
  void write_callbacks(const StreamMoment& moment);

  bool shows(const StreamMoment& moment, StreamMode mode) const;
  /// Sends what `write` writes as the frame in `slot` of the moment, unless the client has it.
  template <class Write>
  void send(const StreamMoment& moment, StreamId slot, std::string_view name, Write write);

  const Options options_;
  const bool is_of_run_;
  std::map<std::string, std::string> streamed_;  // the text so far, if it is needed, by message id
  CallbackEvents callbacks_;
};

/// {"error", "message"}, as a failed run is reported in a reply that has already succeeded.
Json in_band(const Error& error);

}  // namespace respool
