#pragma once

#include "actors/services.h"
#include "graph/commands.h"
#include "graph/run/host.h"
#include "graph/stream/feed.h"
#include "graph/stream/narrator.h"

namespace respool {

/// For a follower of that thread, or of its run.
Rejoin rejoining(Gateway& gateway, const StreamKey& stream, const RunId& run);

/// The part of a thread's actor that keeps its stream: it tells each event to the feed, logs the tokens that
/// the feed has passed on, and takes in followers. While there are neither, it only passes events to the log.
class ThreadStreams final : public Outlet {
 public:
  using Log = std::function<void(const ThreadEvent&)>;

  ThreadStreams(RunHost& host, Services& services, const StreamKey& stream, Log log);

  /// Every event of the thread goes through here.
  void record(const ThreadEvent& event);
  /// Gives the thread a new history by calling `rebase`. Ids go on rising.
  void across_rebase(const Step& rebase);
  /// A run goes on after a restart.
  void note_recovery();
  /// The actor drops its state. The streams of a run that is cut off by that end with `error`.
  void abandon(const Error& error, bool is_cut_off);

  Result<> follow(const Follow& command);
  void follow_run(const FollowerPtr& follower, const Run& run) { join(follower, &run, 0, true); }

  bool wants(Topic topic) const override;
  std::function<void(Json)> token_sink(TokensStreamed head, std::stop_token cancellation) override;
  void write_custom(const TaskRef& task, const Blob& data, const Mask& mask) override;
  /// `shown` may hold what must not be logged.
  void tell(const ThreadEvent& logged, const ThreadEvent& shown);
  /// Those that the run under way was asked to stream, or that someone is following.
  Topics wanted() const;

 private:
  Feed& feed();
  const StreamOptions& options() const;
  void log_tokens(Feed::Hold& hold);
  void log_tokens();
  void close_feed();
  bool may_mislead(const Interest& interest) const;
  void join(const FollowerPtr& follower, const Run* run, StreamId after, bool needs_context);

  RunHost& host_;
  Services& services_;
  const StreamKey& stream_;
  Log log_;
  Narrator narrator_;
  std::shared_ptr<Feed> feed_;
  bool is_end_unwatched_ = false;  // of the last run, which a command started
};

}  // namespace respool
