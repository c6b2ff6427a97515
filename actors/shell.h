#pragma once

#include <deque>
#include <list>
#include <map>

#include <spdlog/spdlog.h>

#include "actors/mail.h"
#include "actors/pipeline.h"

namespace respool {

/// The one way that every actor lives: load, decide, apply, append, reply, passivate. A kind of actor
/// adds only what it does with each command, and what it does unasked.
///
/// Events apply at once and reach the disk later, so the next command need not wait for a sync. Nothing
/// leaves before it is durable: replies and outside calls go through `answer` and `once_durable`. If an
/// append fails or anything throws, all that is in memory is dropped, and the stream is read again.
template <class State>
class Shell : public caf::event_based_actor {
 public:
  using Event = typename State::Event;

  Shell(caf::actor_config& config, Birth birth)
      : event_based_actor(config),
        services_(birth.services),
        stream_(std::move(birth.stream)),
        presence_(std::move(birth.presence)) {}

  caf::behavior make_behavior() override {
    set_default_handler(caf::drop);
    return {
        [this](LetterPtr& letter) {
          ++letters_;
          held_.push_back(std::move(letter));
          turn({});
        },
        [this](Continuation& next) { turn(next.step); },
        [this](Departure& departure) {
          departure_ = departure;
          turn({});
        },
    };
  }

  void on_exit() override {
    drop({Code::unavailable, "the server is stopping; unfinished work goes on when it starts again"});
  }

 protected:
  /// Handles the letter, unless it needs the past and that is not loaded: then it returns false.
  virtual bool open(Letter& letter) = 0;
  /// Starts whatever the state says is to be done. Called after loading, and on each Wake.
  virtual void resume() = 0;
  /// Forgets all that is not in the state, and fails whoever waits.
  virtual void abandon(const Error& error) = 0;
  virtual bool is_working() const = 0;

  const State& state() const { return pipeline_->state(); }
  const StreamKey& stream() const { return stream_; }
  Services& services() const { return services_; }
  Stamp& turn_stamp() { return stamp_; }

  virtual void record(const Event& event) {
    pipeline_->add(event, stamp_.now());
    if (ends_stream(event)) append();
  }

  /// Replaces the stream's whole history with `events`. Compaction then removes what it was.
  void rebase(const std::vector<Timed<Event>>& events) { pipeline_->rebase(events, stamp_.now()); }

  /// Records what was decided. If it was refused, answers so and returns false.
  template <class T>
  bool accept(const Result<std::vector<Event>>& decided, const Reply<T>& reply) {
    if (!decided) {
      answer<T>(reply, fail(decided.error()));
      return false;
    }
    for (const Event& event : *decided) record(event);
    return true;
  }

  template <class T>
  void answer(Reply<T> reply, std::type_identity_t<Result<T>> result) {
    pipeline_->when_durable(
        [reply = std::move(reply), result = std::move(result)](const Result<>& durable) mutable {
          reply(durable ? std::move(result) : fail(durable.error()));
        });
  }

  void after_sync(Step step) {
    pipeline_->when_durable([step = std::move(step)](const Result<>& durable) {
      if (durable) step();
    });
  }

  void after_this(Step step) { steps_.push_back(std::move(step)); }

  void after_time(Time time, Step step) {
    timers_.emplace(time, std::move(step));
    set_alarm();
  }

  /// Reads what the snapshot left out. Letters wait meanwhile.
  void load_past() {
    if (is_loading_) return;
    read_then(services_.readers, &StreamReader<State>::load_from_start,
              [this](StreamState<State> whole) { pipeline_->learn_past(std::move(whole)); });
  }

  Inbox own_inbox() {
    return [this, self = caf::actor(this), life = life_](Step step) {
      caf::anon_send(self, Continuation{[this, life, step = std::move(step)] {
                       if (life == life_) step();
                     }});
    };
  }

 private:
  static constexpr std::size_t kOwnBytes = 2048;
  static constexpr int kLongestPauseFactor = 32;
  static constexpr auto kLongestWatch = std::chrono::seconds(25);

  /// Everything happens in a turn, and a turn's events share one record.
  void turn(const Step& step) {
    stamp_ = Stamp::fresh();
    try {
      if (step) step();
      open_letters();
      take_steps();
    } catch (const std::exception& error) {
      on_thrown(typeid(error).name());
    } catch (...) {
      on_thrown("no std::exception");
    }
    if (departure_) depart_if_ready();
    time_commit_wait();
    publish_presence();
  }

  /// What has been asked is still answered, unless it waits for a run or a job: the next owner finishes
  /// those.
  void depart_if_ready() {
    if (!held_.empty() || (pipeline_ && !pipeline_->is_settled() && !is_working())) return;
    drop({Code::unavailable, "the work has moved to another node, where it goes on"});
    departure_.reset();
  }

  /// Only the type is logged, since an exception's text may quote a conversation.
  void on_thrown(std::string_view type) {
    spdlog::critical("a {} actor failed: {}", name_of(stream_.kind), type);
    recover_from({Code::internal, "the server hit a fault of its own; the request may have taken effect"});
  }

  /// Waits that overlap count once.
  void time_commit_wait() {
    if (waiting_since_.has_value() == (pipeline_ && pipeline_->has_waiters())) return;
    if (waiting_since_) services_.metrics->commit_awaited(*waiting_since_);
    waiting_since_ = waiting_since_ ? std::nullopt : std::optional(Metrics::now());
  }

  void open_letters() {
    while (!held_.empty() && !is_loading_) {
      // Appends of a state that was dropped may still land, and loading must see them.
      if (!pipeline_ && appending_ == 0) load();
      if (!pipeline_) return;
      Letter& letter = *held_.front();
      if (!open_own(letter) && !open(letter)) return load_past();
      if (!letter.sender.empty()) services_.metrics->letter_opened(letter.sent_at);
      held_.pop_front();
    }
  }

  bool open_own(Letter& letter) {
    if (auto* asked = std::get_if<Asked<ReadRecords>>(&letter.content)) {
      read_records(asked->command, asked->reply);
    } else if (std::holds_alternative<Asked<Wake>>(letter.content)) {
      if (!is_paused_) resume();
    } else {
      return false;
    }
    return true;
  }

  /// Stops when the record is full. With room in the pipeline it goes on after other actors have had
  /// their turn, and otherwise when an append completes.
  void take_steps() {
    if (!pipeline_) return;
    while (!steps_.empty() && !pipeline_->is_record_full()) {
      const Step step = std::move(steps_.front());
      steps_.pop_front();
      step();
    }
    if (!pipeline_->can_append()) return;
    append();
    if (!steps_.empty()) own_inbox()([] {});
  }

  void append() {
    auto [record, snapshot] = pipeline_->close_record(stream_);
    services_.journal->append(
        std::move(record), due_of(state()),
        [this, self = caf::actor(this), life = life_](const Result<>& outcome) {
          caf::anon_send(self, Continuation{[this, life, outcome] { on_appended(life, outcome); }});
        });
    ++appending_;
    if (!snapshot) return;
    after_sync([this, snapshot = std::move(*snapshot)]() mutable {
      services_.derived->save_snapshot(stream_, std::move(snapshot));
    });
  }

  void on_appended(std::uint64_t life, const Result<>& outcome) {
    --appending_;
    if (life != life_) return;
    if (!outcome) return recover_from(outcome.error());
    pause_factor_ = 1;
    end_pause();
    pipeline_->on_durable();
    release_watchers();
  }

  void release_watchers() {
    for (const Step& watcher : std::exchange(watchers_, {})) watcher();
  }

  /// CAF keeps a delayed message until it is due, so there is one for the earliest timer, not one for each.
  void set_alarm() {
    if (timers_.empty() || alarm_at_ <= timers_.begin()->first) return;
    alarm_at_ = timers_.begin()->first;
    const Step ring = [this, at = alarm_at_] {
      if (alarm_at_ == at) alarm_at_ = Time::max();
      while (!timers_.empty() && timers_.begin()->first <= at) timers_.extract(timers_.begin()).mapped()();
      set_alarm();
    };
    delayed_send(this, std::max(Duration(0), alarm_at_ - system_time()), Continuation{ring});
  }

  /// Calls `read` on the pool, and `use` back here with what it returns.
  template <class Read, class Use>
  void read_then(Pool& pool, Read read, Use use) {
    is_loading_ = true;
    pool.post([this, reader = reader(), inbox = own_inbox(), read, use] {
      auto loaded = std::make_shared<Result<StreamState<State>>>(std::invoke(read, reader));
      inbox([this, loaded, use] {
        is_loading_ = false;
        if (*loaded) return use(std::move(**loaded));
        spdlog::error("cannot read a {} stream: {}", name_of(stream_.kind), loaded->error().message);
        for (const LetterPtr& letter : std::exchange(held_, {})) letter->refuse(loaded->error());
        // It may have work left, and the Wake for that may have been among the letters.
        if (pipeline_ || loaded->error().code != Code::corrupt_data) pause();
      });
    });
  }

  void load() {
    read_then(services_.loaders, &StreamReader<State>::load, [this](StreamState<State> loaded) {
      pipeline_.emplace(std::move(loaded));
      if (services_.options.resume_work && !is_paused_) resume();
    });
  }

  void read_records(const ReadRecords& query, const Reply<JsonText>& reply) {
    if (query.waits && pipeline_->sequence() <= query.after) {
      // Whichever comes first, a record or the time, ends the wait.
      watchers_.emplace_back([this, query, reply] { read_records({query.after, query.limit}, reply); });
      return after_time(system_time() + kLongestWatch, [this] { release_watchers(); });
    }
    after_sync([this, query, reply] {
      services_.readers.post(
          [reader = reader(), query, reply] { reply(reader.describe(query.after, query.limit)); });
    });
  }

  StreamReader<State> reader() const { return {*services_.journal, *services_.derived, stream_}; }

  void recover_from(const Error& error) {
    drop(error);
    pause();
  }

  /// Unfinished work waits, so that a full disk is not tried in a tight loop, a model is not paid again and
  /// again for answers that cannot be kept, and reads do not fail along with that work's appends.
  void pause() {
    if (std::exchange(is_paused_, true)) return;
    delayed_send(this, services_.options.pause_after_failure * pause_factor_,
                 Continuation{[this] { end_pause(); }});
    pause_factor_ = std::min(2 * pause_factor_, kLongestPauseFactor);
  }

  void end_pause() {
    if (std::exchange(is_paused_, false) && services_.options.resume_work)
      services_.gateway.deliver(make_letter(stream_, {}, Wake{}, nullptr));
  }

  void drop(const Error& error) {
    ++life_;
    abandon(error);
    if (pipeline_) pipeline_->fail_waiters(error);
    for (const LetterPtr& letter : std::exchange(held_, {})) letter->refuse(error);
    steps_.clear();
    watchers_.clear();
    timers_.clear();
    pipeline_.reset();
    is_loading_ = false;
  }

  void publish_presence() {
    const std::size_t bytes = kOwnBytes + (pipeline_ ? pipeline_->weight() : 0);
    if (bytes != presence_->bytes) services_.residency.bytes += bytes - presence_->bytes.exchange(bytes);
    const bool is_busy = is_loading_ || is_paused_ || appending_ > 0 || !steps_.empty() ||
                         !watchers_.empty() || is_working() || (pipeline_ && !pipeline_->is_settled());
    presence_->idle_after = is_busy ? Presence::kBusy : letters_;
    presence_->rested_after = is_working() ? Presence::kBusy : letters_ - held_.size();
    // Each run with no thread ends a stream, and their empty actors would crowd out those that hold one.
    if (!is_busy && pipeline_ && pipeline_->has_ended()) services_.gateway.dismiss(stream_);
  }

  Services& services_;
  StreamKey stream_;
  std::shared_ptr<Presence> presence_;
  std::optional<Pipeline<State>> pipeline_;  // none until the stream is loaded
  Stamp stamp_{{}, {}};
  std::list<LetterPtr> held_;  // while loading; an empty deque would cost each idle actor 600 bytes
  std::deque<Step> steps_;
  std::vector<Step> watchers_;  // of the next record
  std::multimap<Time, Step> timers_;
  Time alarm_at_ = Time::max();
  std::optional<Metrics::Moment> waiting_since_;  // for a commit
  std::optional<Departure> departure_;
  std::size_t appending_ = 0;
  std::uint64_t letters_ = 0;
  std::uint64_t life_ = 0;  // rises when the state is dropped, so that late steps of the old one are ignored
  int pause_factor_ = 1;
  bool is_loading_ = false;
  bool is_paused_ = false;
};

}  // namespace respool
