#include "actors/streams/thread_streams.h"

#include "actors/letter.h"
#include "actors/streams/past.h"
#include "graph/interrupts.h"
#include "graph/stream/pieces.h"

namespace respool {
namespace {

constexpr auto kTokenLogInterval = std::chrono::milliseconds(250);
constexpr std::size_t kMaxUnloggedTokens = 4096;
// Tokens that a crash kept from the log have been sent under their ids, which must not be used again.
constexpr std::uint64_t kPositionsSkippedInRecovery = 16 * kMaxUnloggedTokens;
constexpr auto kWatcherGrace = std::chrono::seconds(1);

Topics topics_for(const Interest& interest, const Run* run) {
  Topics topics{Topic::run_queued, Topic::run_began, Topic::run_ended};
  topics.add(interest.topics);
  if (run && interest.takes_run_topics) topics.add(topics_of(run->spec.streaming.modes));
  return topics;
}

}  // namespace

Rejoin rejoining(Gateway& gateway, const StreamKey& stream, const RunId& run) {
  return [&gateway, stream, run](const FollowerPtr& behind, StreamId read_through) {
    gateway.deliver(
        make_letter(stream, {}, Follow{behind, run, read_through}, [behind](const Result<>& joined) {
          if (!joined) behind->finish(joined.error());
        }));
  };
}

ThreadStreams::ThreadStreams(RunHost& host, Services& services, const StreamKey& stream, Log log)
    : host_(host),
      services_(services),
      stream_(stream),
      log_(std::move(log)),
      narrator_({stream.name}, services.graphs),
      feed_(services.feeds.find(stream)) {}

Feed& ThreadStreams::feed() {
  if (!feed_) feed_ = services_.feeds.open(stream_);
  return *feed_;
}

void ThreadStreams::record(const ThreadEvent& event) {
  if (const auto* ended = std::get_if<RunEnded>(&event))
    is_end_unwatched_ = host_.thread().find(ended->run)->spec.streaming.is_commanded;
  tell(event, event);
}

void ThreadStreams::tell(const ThreadEvent& logged, const ThreadEvent& shown) {
  if (!feed_) return log_(logged);
  const Thread& thread = host_.thread();
  Moments moments;
  std::vector<FollowerPtr> uncleared;
  {
    Feed::Hold hold(*feed_);
    log_tokens(hold);
    log_(logged);
    // The second follows a rebase, which may also have made the thread.
    if (thread.exists &&
        (std::holds_alternative<ThreadDescribed>(logged) || std::holds_alternative<StreamAdvanced>(logged)))
      uncleared = hold.take_uncleared(thread.about.metadata);
    if (!hold.topics().empty()) moments = narrator_.tell(thread, shown, hold.topics());
    hold.advance(thread.stream_position, moments);
    if (is_end_unwatched_ && std::holds_alternative<RunEnded>(logged))
      is_end_unwatched_ = !hold.has_watcher();
  }
  for (const FollowerPtr& follower : uncleared) follower->finish(no_thread({stream_.name}));
  if (!moments.empty())
    host_.once_durable([feed = feed_, position = thread.stream_position] { feed->release(position); });
  if (ends_stream(logged)) close_feed();
}

/// A new thread of the same name counts from the start again, so it gets a new feed.
void ThreadStreams::close_feed() {
  host_.once_durable([feed = std::exchange(feed_, nullptr)] {
    for (const FollowerPtr& follower : feed->take_followers())
      follower->finish(Error{Code::not_found, "the thread was deleted"});
  });
}

void ThreadStreams::log_tokens(Feed::Hold& hold) {
  for (TokensStreamed& tokens : hold.take_tokens()) log_(ThreadEvent(std::move(tokens)));
}

void ThreadStreams::log_tokens() {
  if (!feed_) return;
  Feed::Hold hold(*feed_);
  log_tokens(hold);
}

void ThreadStreams::across_rebase(const Step& rebase) {
  log_tokens();
  const std::uint64_t position = host_.thread().stream_position;
  rebase();
  record(StreamAdvanced{position});
}

void ThreadStreams::note_recovery() {
  record(StreamAdvanced{host_.thread().stream_position + kPositionsSkippedInRecovery});
}

void ThreadStreams::abandon(const Error& error, bool is_cut_off) {
  if (!feed_ || (!is_cut_off && !Feed::Hold(*feed_).has_undurable())) return;
  feed_->discard();
  const bool goes_on = services_.cluster && error.code == Code::unavailable;
  for (const FollowerPtr& follower : feed_->take_followers())
    goes_on ? follower->move_on() : follower->finish(error);
}

/// Python's client opens its watcher as it sends a new run, and takes the first end that it hears of for that
/// run's. But a watcher may also come just after the end of the run that it is for.
bool ThreadStreams::may_mislead(const Interest& interest) const {
  const Thread& thread = host_.thread();
  const Checkpoint* latest = thread.latest();
  return interest.is_watcher && !is_end_unwatched_ && thread.queue.empty() && latest &&
         questions_at(thread, *latest).empty();
}

Result<> ThreadStreams::follow(const Follow& command) {
  const FollowerPtr& follower = command.follower;
  const Interest& interest = follower->interest();
  const Thread& thread = host_.thread();
  const ThreadId id{stream_.name};
  if (thread.exists ? !clears_thread(interest.clearance, thread.about.metadata) : interest.needs_thread)
    return fail(no_thread(id));
  log_tokens();
  const StreamId now = last_id_at(thread.stream_position);
  const std::optional<StreamId> after = command.rejoins_after ? command.rejoins_after : interest.after;
  const bool needs_context = !command.rejoins_after;

  if (command.run) {
    RESPOOL_TRY(run, find_run(thread, id, command.run));

    join(follower, run, std::min(after.value_or(0), now), needs_context);
  } else if (after && *after <= now) {  // a later one is from a thread that has been deleted
    join(follower, nullptr, *after, needs_context);
  } else if (!interest.replays_last_run || thread.last_run_began == 0) {
    join(follower, nullptr, now, true);
  } else if (const StreamId last_run = first_id_at(thread.last_run_began) - 1; !may_mislead(interest)) {
    if (interest.is_watcher && thread.queue.empty()) is_end_unwatched_ = false;
    join(follower, nullptr, last_run, true);
  } else {
    join(follower, nullptr, now, true);
    host_.at(system_time() + kWatcherGrace, [this, waiting = std::weak_ptr(follower), now, last_run] {
      const FollowerPtr watcher = waiting.lock();
      if (watcher && last_id_at(host_.thread().stream_position) == now)
        join(watcher, nullptr, last_run, true);
    });
  }
  return {};
}

void ThreadStreams::join(const FollowerPtr& follower, const Run* run, StreamId after, bool needs_context) {
  const Thread& thread = host_.thread();
  PastQuery query{run ? run->spec.id : RunId(), topics_for(follower->interest(), run), position_of(after),
                  after, needs_context};
  const Rejoin rejoin = rejoining(services_.gateway, stream_, query.run);
  {
    Feed::Hold hold(feed());
    log_tokens(hold);
    query.through = thread.stream_position;
    follower->join({feed_, query.run, query.topics, after, last_id_at(query.through), rejoin});
    hold.add(follower, query.topics);
  }

  const std::uint64_t began = run ? run->began_at : thread.last_run_began;
  const bool is_mid_run = needs_context && !thread.queue.empty() && query.topics.has(Topic::token);
  const bool reads_log = began > 0 && (after < last_id_at(query.through) || is_mid_run);
  if (run || position_of(after + 1) >= began) {
    query.from = needs_context ? began : std::max(began, query.from);
  } else if (needs_context) {
    query.from = 0;
  }

  const MomentPtr opening = run ? narrator_.opening_of(*run) : nullptr;
  const MomentPtr closing = run && run->has_ended() ? narrator_.closing_of(thread, *run) : nullptr;
  const auto hand_over = [follower, opening, closing](Result<Past> past) {
    if (!past) return follower->finish(past.error());
    if (opening) past->moments.insert(past->moments.begin(), opening);
    if (closing && past->is_whole) past->moments.push_back(closing);
    follower->catch_up(std::move(*past));
  };
  host_.once_durable([&services = services_, stream = stream_, follower, query, reads_log, hand_over] {
    follower->open();
    if (!reads_log) return hand_over(Past());
    services.readers.post([&services, stream, query, hand_over] {
      Narrator narrator({stream.name}, services.graphs);
      hand_over(read_past({*services.journal, *services.derived, stream}, narrator, query));
    });
  });
}

const StreamOptions& ThreadStreams::options() const {
  return host_.thread().find(host_.thread().queue.front())->spec.streaming;
}

Topics ThreadStreams::wanted() const {
  Topics topics = topics_of(options().modes);
  if (feed_) topics.add(Feed::Hold(*feed_).topics());
  return topics;
}

bool ThreadStreams::wants(Topic topic) const { return wanted().has(topic); }

std::function<void(Json)> ThreadStreams::token_sink(TokensStreamed head, std::stop_token cancellation) {
  {
    Feed::Hold hold(feed());
    log_tokens(hold);
    hold.advance(host_.thread().stream_position);
  }
  const auto scene = narrator_.scene_of(host_.thread(), head);
  return [this, feed = feed_, head = std::move(head), scene, cancellation = std::move(cancellation),
          inbox = host_.inbox(), is_resumable = options().is_resumable](const Json& chunk) {
    const std::size_t unlogged = feed->add_token(head, scene, piece_of(chunk), cancellation);
    if (unlogged == kMaxUnloggedTokens) inbox([this] { log_tokens(); });
    if (unlogged == 1 && is_resumable)
      inbox([this] { host_.at(system_time() + kTokenLogInterval, [this] { log_tokens(); }); });
  };
}

void ThreadStreams::write_custom(const TaskRef& task, const Blob& data, const Mask& mask) {
  tell(CustomWritten{task, mask.over(data)}, CustomWritten{task, data});
}

}  // namespace respool
