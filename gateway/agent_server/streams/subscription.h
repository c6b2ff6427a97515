#pragma once

#include "events/fields.h"
#include "gateway/agent_server/streams/content_blocks.h"
#include "gateway/agent_server/streams/remote_follower.h"

namespace respool {

/// Which of a thread's events a subscription wants.
struct ChannelFilter {
  /// Reads "channels", "namespaces", "depth" and "since".
  static Result<ChannelFilter> read(const Json& params);

  bool has_namespace(std::string_view ns) const;

  Interest interest;
  bool has_lifecycle = false;
  std::optional<std::vector<std::string>> custom_names;  // none for all
  std::vector<std::vector<std::string>> prefixes;        // none for all
  std::size_t depth = 0;                                 // below a prefix
};

/// Writes a thread as the events of the thread protocol, across its runs. It has a connection of server-sent
/// events to itself, or shares a WebSocket.
class Subscription final : public RemoteFollower {
 public:
  /// On a WebSocket, `on_replayed` is called once the past has been sent.
  Subscription(const Exchange& exchange, ChannelFilter filter, std::function<void()> on_replayed = nullptr);

 private:
  struct OpenMessage {
    std::shared_ptr<const Scene> scene;
    ContentBlocks blocks;
  };

  void on_open(const RunId& run) override;
  void write_moment(const StreamMoment& moment) override;
  void on_caught_up() override;
  Json failure_of(const Error& error) const override;

  void write_lifecycle(const StreamMoment& moment);
  void write_message(const StreamMoment& moment);
  void end_messages(const StreamMoment& moment);
  void write_question(const StreamMoment& moment);
  void write_custom(const StreamMoment& moment);
  void write_tool(const StreamMoment& moment);

  /// Sends the moment's next frame, with the data that `write` writes, unless the client has it.
  template <class Write>
  void send(const StreamMoment& moment, const Scene& scene, std::string_view method, Write write);
  void send_json(const StreamMoment& moment, std::string_view method, const Json& data);

  const ChannelFilter filter_;
  const bool is_on_socket_;
  std::function<void()> on_replayed_;
  std::map<std::string, OpenMessage> messages_;  // by id
  StreamId slot_ = 0;                            // of the next frame of the moment
};

}  // namespace respool
