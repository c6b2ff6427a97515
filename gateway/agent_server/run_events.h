#pragma once

#include <map>
#include <mutex>

#include "gateway/agent_server/run_request.h"
#include "http/server.h"

namespace respool {

/// Writes a run to a client as the Agent Server's server-sent events. Any thread may call it.
class RunEvents {
 public:
  RunEvents(http::ResponderPtr responder, const RunRequest& request)
      : responder_(std::move(responder)),
        wants_tuples_(request.wants_tuples),
        wants_cumulative_(request.wants_cumulative) {}

  void begin(const RunId& run, http::Fields headers);
  void send(const RunEvent& event);
  /// An error before `begin` is an HTTP error; after it, an event.
  void end(const Result<RunResult>& result);

 private:
  void send(std::string_view name, const RunEvent& event, std::string_view data);
  void send_cumulative(const RunEvent& event);

  http::ResponderPtr responder_;
  bool wants_tuples_;
  bool wants_cumulative_;
  bool has_begun_ = false;
  std::mutex mutex_;
  std::map<std::string, Json> partial_;  // each message so far, by id
};

/// {"error", "message"}, as a failed run is reported in a reply that has already succeeded.
Json in_band(const Error& error);

}  // namespace respool
