// The actor of one thread: answers its commands, and takes its runs one at a time.

#include <algorithm>

#include "actors/hosted/hosted_thread.h"
#include "actors/shell.h"
#include "actors/streams/thread_streams.h"
#include "graph/run/graph_run.h"
#include "graph/run_body.h"
#include "graph/views.h"
#include "graph/webhooks.h"

namespace respool {
namespace {

/// A thread's id and an error's message can hold what users wrote, so neither is logged.
void log_end(const Run& run) {
  const auto level = run.error ? spdlog::level::info : spdlog::level::debug;
  if (!spdlog::should_log(level)) return;
  Json entry = {{"message", "a run ended"},
                {"run_id", run.spec.id.text},
                {"graph", run.spec.graph},
                {"status", name_of(run.status)}};
  if (run.error) entry["code"] = name_of(run.error->code);
  if (!run.spec.traceparent.empty()) entry["traceparent"] = run.spec.traceparent;
  spdlog::log(level, to_text(entry));
}

class ThreadActor final : public Shell<Thread>, private RunHost {
 public:
  ThreadActor(caf::actor_config& config, Birth birth) : Shell(config, std::move(birth)), id_{stream().name} {}

 private:
  /// What the log does not hold about a run that has not ended.
  struct Caller {
    std::shared_ptr<RunContext> context;  // none if the run was queued before a restart
    std::vector<Reply<RunResult>> replies;
  };

  bool open(Letter& letter) override {
    hosted_.act_for(letter.clearance);
    if (state().exists && !clears_thread(letter.clearance, state().about.metadata)) {
      const bool creates = std::holds_alternative<Asked<CreateThread>>(letter.content);
      letter.refuse(creates ? decide(state(), CreateThread(), setting()).error() : no_thread(id_));
      return true;
    }
    return std::visit(
        [this](auto& asked) {
          if constexpr (requires { this->handle(asked); }) {
            if (!state().has_past && needs_past(state(), asked.command)) return false;
            this->handle(asked);
          }
          return true;
        },
        letter.content);
  }

  template <class Query>
    requires requires(const Thread& thread, const Query& query, const Setting& setting) {
      look_up(thread, query, setting);
    }
  void handle(Asked<Query>& asked) {
    if constexpr (std::is_same_v<Query, GetState> || std::is_same_v<Query, GetHistory>) {
      if (hosted_.reads(asked.command, asked.reply)) return;
    }
    answer(asked.reply, look_up(state(), asked.command, setting()));
  }

  template <class Put>
    requires std::is_same_v<typename Put::Reply, SaveOutcome>
  void handle(Asked<Put>& asked) {
    answer(asked.reply, save(asked.command));
  }

  void handle(Asked<SaveTogether>& asked) {
    SaveTogether::Reply outcomes;
    for (const auto& each : asked.command.saves) {
      const auto saved = std::visit([this](const auto& put) { return this->save(put); }, each);
      outcomes.push_back(saved ? std::optional(*saved) : std::nullopt);
    }
    answer(asked.reply, std::move(outcomes));
  }

  template <class Put>
  Result<SaveOutcome> save(const Put& put) {
    if ((!state().queue.empty() || hosted_.is_editing()) && hosted_.is_hosted())
      return fail(run_in_progress());
    if (!knows_base(state(), put.base)) return SaveOutcome();
    RESPOOL_TRY(events, decide(state(), put, setting()));
    for (const ThreadEvent& event : events) record(event);
    return SaveOutcome{.is_saved = true, .incarnation = state().created_at};
  }

  template <class Rewrite>
    requires requires(const Thread& thread, const Rewrite& rewrite, const Setting& setting) {
      restate(thread, rewrite, setting);
    }
  void handle(Asked<Rewrite>& asked) {
    answer(asked.reply, rewrite(asked.command));
  }

  void handle(Asked<RecordCall>& asked) {
    if (accept(decide(state(), asked.command, setting()), asked.reply)) answer(asked.reply, {});
  }

  void handle(Asked<LoadPast>& asked) { answer(asked.reply, {}); }

  void handle(Asked<CreateThread>& asked) {
    const bool has_steps = !state().exists && !asked.command.supersteps.empty();
    if (has_steps && services().graphs.is_hosted(text_member(asked.command.metadata, "graph_id")))
      return create_hosted(std::move(asked.command), asked.reply);
    if (!accept(decide(state(), asked.command, setting()), asked.reply)) return;
    if (has_steps) announce_status(false);
    answer(asked.reply, look_up(state(), GetThread(), setting()));
  }

  void create_hosted(CreateThread command, const Reply<JsonText>& reply) {
    const std::vector<Superstep> supersteps = std::exchange(command.supersteps, {});
    if (!accept(decide(state(), command, setting()), reply)) return;
    hosted_.edit({}, supersteps, [this, reply](const Result<JsonText>& edited) {
      if (!edited && state().queue.empty()) record(ThreadDeleted{});
      after_hosted_edit(edited);
      answer(reply, edited ? look_up(state(), GetThread(), setting()) : edited);
    });
  }

  void update_hosted(const UpdateState& command, const Reply<JsonText>& reply) {
    hosted_.edit(command.at, {{{command.as_node, command.values}}}, [this, reply](Result<JsonText> edited) {
      after_hosted_edit(edited);
      answer(reply, std::move(edited));
    });
  }

  void after_hosted_edit(const Result<JsonText>& edited) {
    if (edited) announce_status(false);
    after_this([this] { resume(); });
  }

  void handle(Asked<PatchThread>& asked) {
    if (!accept(decide(state(), asked.command, setting()), asked.reply)) return;
    answer(asked.reply, look_up(state(), GetThread(), setting()));
  }

  void handle(Asked<DeleteThread>& asked) {
    live_.reset();
    if (!accept(decide(state(), asked.command, setting()), asked.reply)) return;
    abandon({Code::not_found, "the thread was deleted"});
    answer(asked.reply, {});
  }

  /// Runs and webhooks that were under way end here, since going on would repeat their actions.
  void handle(Asked<ImportThread>& asked) {
    if (const auto is_new = decide(state(), CreateThread(), setting()); !is_new)
      return answer(asked.reply, fail(is_new.error()));
    streams_.across_rebase([&] { rebase(asked.command.events); });
    while (!state().queue.empty()) record(RunEnded{state().queue.front(), RunStatus::interrupted});
    while (!state().webhooks.empty()) record(WebhookTried{state().webhooks.front().run});
    const ThreadStatus status =
        state().status == ThreadStatus::busy ? status_of(state(), false) : state().status;
    record(status_change(state(), status, services().graphs));  // from which its time to live counts
    answer(asked.reply, look_up(state(), GetThread{.with_values = false}, setting()));
  }

  void handle(Asked<UpdateState>& asked) {
    if (hosted_.is_hosted()) return update_hosted(asked.command, asked.reply);
    if (!accept(decide(state(), asked.command, setting()), asked.reply)) return;
    announce_status(false);
    const CheckpointRef& saved = state().latest(asked.command.at.ns)->header.at;
    JsonWriter out;
    ThreadView(out.begin_object().key("checkpoint"), id_, state()).write_reference(saved.ns, saved.id);
    answer(asked.reply, out.key("checkpoint_id").text(saved.id.text).end_object().take());
  }

  void handle(Asked<StartRun>& asked) {
    StartRun& command = asked.command;
    const auto decided = decide_run(command);
    if (!accept(decided, asked.reply)) return;
    const bool is_repeat = decided->empty();
    const RunId id = is_repeat ? command.id : state().queue.back();
    if (!is_repeat) make_way_for_last(command.multitask);
    if (command.listener.on_accepted)
      after_sync([accepted = std::move(command.listener.on_accepted), id] { accepted(id); });
    if (command.listener.follower) streams_.follow_run(command.listener.follower, *state().find(id));
    if (!command.waits)
      answer(asked.reply, RunResult{.id = id, .description = *look_up(state(), GetRun{id}, setting())});
    if (is_repeat) return command.waits ? join(id, asked.reply) : void();
    // A run in the background keeps its answered reply too, and with it its place in the gateway's count.
    // One that is delayed needs no actor until then, unless the log lacks its context.
    const RunSpec& spec = state().find(id)->spec;
    if (command.waits || !spec.not_before || spec.has_private_values) {
      callers_[id] = {context_of(spec, std::move(command.configurable), command.context),

                      {asked.reply}};
    }
    resume();
  }

  Result<ThreadEvents> decide_run(const StartRun& command) {
    if (!command.webhook.empty()) RESPOOL_CHECK(check_webhook(services().options.webhooks, command.webhook));
    return decide(state(), command, setting());
  }

  void make_way_for_last(Multitask strategy) {
    const std::deque<RunId>& queue = state().queue;
    if (queue.size() > 1 && strategy != Multitask::enqueue) {
      // Every other run is among these, so none can be in the way.
      (void)cancel({queue.begin(), std::prev(queue.end())}, strategy == Multitask::rollback,
                   "superseded by a later run");
    }
    update_status(false);
  }

  void handle(Asked<JoinRun>& asked) { join(asked.command.run, asked.reply); }

  void join(const RunId& id, const Reply<RunResult>& reply) {
    const auto run = find_run(state(), id_, id);
    if (run && !(*run)->has_ended()) return callers_[id].replies.push_back(reply);
    answer(reply,
           run.map([this](const Run* ended) { return result_of(state(), *ended, services().graphs); }));
  }

  void handle(Asked<Follow>& asked) { answer(asked.reply, streams_.follow(asked.command)); }

  void handle(Asked<CancelRun>& asked) {
    const CancelRun& command = asked.command;
    const auto run = find_run(state(), id_, command.run);
    answer(asked.reply, run ? cancel({command.run}, command.rolls_back, command.reason) : fail(run.error()));
  }

  void handle(Asked<CancelRuns>& asked) {
    const auto chosen = runs_to_cancel(state(), asked.command, id_);
    answer(asked.reply, chosen ? cancel(*chosen, asked.command.rolls_back, {}) : fail(chosen.error()));
  }

  /// Only a run that has begun can have left checkpoints, and removing those rewrites the thread.
  Result<> cancel(const std::vector<RunId>& ids, bool rolls_back, const std::string& reason) {
    const auto has_begun = [this](const RunId& id) { return state().find(id)->status != RunStatus::pending; };
    DeleteRuns begun;
    if (rolls_back) std::ranges::copy_if(ids, std::back_inserter(begun.runs), has_begun);
    const Run* running = next_run(state(), kDueAtRestart);
    if (!begun.runs.empty() && running && has_begun(running->spec.id) &&
        std::ranges::count(ids, running->spec.id) == 0)
      return fail(run_in_progress());
    for (const RunId& id : ids) {
      if (!state().find(id) || state().find(id)->has_ended()) continue;
      const bool is_dropped = rolls_back && !has_begun(id);
      if (!rolls_back && has_begun(id))
        hosted_.keep_input_of(state().find(id)->spec, std::bind_front(&ThreadActor::after_hosted_edit, this));
      end_run({id, RunStatus::interrupted, std::nullopt, reason.empty() ? "cancelled" : reason});
      if (is_dropped && state().exists) record(RunDropped{id});
    }
    return begun.runs.empty() ? Result<>() : rewrite(begun);
  }

  template <class Rewrite>
  Result<> rewrite(const Rewrite& command) {
    RESPOOL_TRY(events, restate(state(), command, setting()));
    if (events.empty()) return {};
    streams_.across_rebase([this, &restated = events] { rebase(restated); });
    if (!state().has_client || hosted_.is_hosted()) announce_status(state().status == ThreadStatus::error);
    return {};
  }

  void resume() override {
    if (const Run* run = live_ || hosted_.is_editing() ? nullptr : next_run(state(), stamp().now())) {
      if (const auto started = start(*run); !started)
        end_run({run->spec.id, RunStatus::error, started.error()});
    }
    keep_up();
  }

  Result<> start(const Run& run) {
    const RunSpec& spec = run.spec;
    RESPOOL_TRY(graph, services().graphs.find(spec.graph));
    Caller& caller = callers_[spec.id];
    auto context = caller.context ? caller.context : context_of(spec, json_of(spec.configurable), {});
    live_.emplace(static_cast<RunHost&>(*this), services().node_cache, spec, std::move(context), &streams_);
    if (run.status == RunStatus::running) streams_.note_recovery();
    if (run.status == RunStatus::pending) {
      record(RunStarted{spec.id});
      RESPOOL_TRY(opening, open_run(state(), *graph, spec, live_->labels, stamp()));
      for (const ThreadEvent& event : opening) record(event);
    }
    if (spec.has_private_values && !caller.context) return fail(context_lost());
    const auto done = [this](Stopped stopped) {
      after_this([this, stopped = std::move(stopped), token = live_->stop.get_token()] {
        if (!token.stop_requested()) on_stopped(stopped);
      });
    };
    graph->is_hosted ? hosted_.run(*live_, done)
                     : GraphRun::start(*live_, *graph, {}, std::nullopt, live_->stop.get_token(), done);
    return {};
  }

  void on_stopped(const Stopped& stopped) {
    const auto* error = std::get_if<Error>(&stopped);
    end_run({live_->spec.id, error ? RunStatus::error : RunStatus::success,
             error ? std::optional(*error) : std::nullopt});
  }

  void end_run(const RunEnded& ended) {
    const RunId& id = ended.run;
    if (live_ && live_->spec.id == id) live_.reset();
    record(ended);
    update_status(ended.status == RunStatus::error);
    const Run& run = *state().find(id);
    services().metrics->run_ended(run.spec.graph, name_of(ended.status));
    log_end(run);
    const RunResult result = result_of(state(), run, services().graphs);
    const auto caller = callers_.extract(id);
    if (!run.spec.webhook.empty())
      record(queue_webhook(run.spec.webhook, *look_up(state(), GetRun{id}, setting()), result));
    keep_up();
    for (const auto& reply : caller ? caller.mapped().replies : std::vector<Reply<RunResult>>())
      answer(reply, result);
    if (!state().queue.empty()) after_this([this] { resume(); });
  }

  void update_status(bool last_run_failed) {
    const ThreadStatus status = status_of(state(), last_run_failed);
    if (status != state().status) record(status_change(state(), status, services().graphs));
  }

  /// For when the values have changed outside a run.
  void announce_status(bool last_run_failed) {
    record(status_change(state(), status_of(state(), last_run_failed), services().graphs));
  }

  /// Does what is due besides runs.
  void keep_up() {
    const Time now = stamp().now();
    if (!sending_) send_next_webhook(now);
    if (const auto expiry = expiry_of(state()); expiry && *expiry <= now) expire();
    // The due table wakes only a thread that has no work under way.
    const auto alarm = is_working() ? alarm_of(state()) : std::nullopt;
    if (alarm > now && std::exchange(alarm_, alarm) != alarm) after_time(*alarm, [this] { resume(); });
  }

  void expire() {
    if (state().about.life.value_or(ThreadLife()).strategy == ExpiryStrategy::delete_thread)
      return record(ThreadDeleted{});
    if (!state().has_past) return load_past();  // it is still due, and so will be woken again
    if (rewrite(PruneThread())) record(ThreadExpired{});
  }

  void send_next_webhook(Time now) {
    const auto due = std::ranges::find_if(state().webhooks,
                                          [now](const Webhook& webhook) { return webhook.retry_at <= now; });
    if (due == state().webhooks.end()) return;
    if (due->retry_at) record(WebhookResumed{due->run});
    const Cancellation cancellation = sending_.emplace().get_token();
    const Callback<> done = [this, inbox = own_inbox(), webhook = *due,
                             cancellation](const Result<>& outcome) {
      inbox([this, webhook, cancellation, outcome] {
        if (!cancellation.stop_requested()) on_webhook_sent(webhook, outcome);
      });
    };
    after_sync([this, webhook = *due, cancellation, done,
                share = share_of(stream().space, state().about.subject, id_.text)] {
      services().outside.send_webhook(webhook, share, cancellation, done);
    });
  }

  void on_webhook_sent(const Webhook& webhook, const Result<>& outcome) {
    const WebhookSettings& settings = services().options.webhooks;
    const WebhookTried tried =
        conclude_webhook(webhook, outcome, {settings.max_attempts, settings.first_backoff}, stamp());
    if (tried.error && !tried.retry_at)
      spdlog::warn("gave up the webhook of run {}: {}", webhook.run.text, name_of(tried.error->code));
    sending_.reset();
    record(tried);
    keep_up();
  }

  void record(const ThreadEvent& event) override { streams_.record(event); }

  void abandon(const Error& error) override {
    const bool is_cut_off = is_working();
    live_.reset();
    hosted_.abandon();
    streams_.abandon(error, is_cut_off);
    if (sending_) sending_->request_stop();
    sending_.reset();
    alarm_.reset();
    for (const auto& [id, caller] : std::exchange(callers_, {})) {
      for (const auto& reply : caller.replies) {
        const bool goes_on = services().cluster && error.code == Code::unavailable;
        goes_on ? join_wherever(id, reply, error) : answer(reply, fail(error));
      }
    }
  }

  /// The run goes on from the log, here or on another node, unless it never reached the log.
  void join_wherever(const RunId& id, const Reply<RunResult>& reply, const Error& cause) {
    const auto pass_on = [reply, cause](Result<RunResult> result) {
      reply(result ? std::move(result) : fail(cause));
    };
    services().gateway.deliver(make_letter(stream(), {}, JoinRun{id}, pass_on));
  }

  bool is_working() const override { return live_ || hosted_.is_editing() || sending_ || !callers_.empty(); }

  std::shared_ptr<RunContext> context_of(const RunSpec& spec, Json configurable, const Json& context) const {
    return context_for(stream().space, id_, spec, std::move(configurable), context,
                       services().outside.tools());
  }

  Setting setting() { return {id_, services().graphs, stamp(), services().options.thread_life}; }

  // RunHost
  const Thread& thread() const override { return state(); }
  Stamp& stamp() override { return turn_stamp(); }
  void commit(ThreadEvent event) override { record(event); }
  void soon(Step step) override { after_this(std::move(step)); }
  void once_durable(Step step) override { after_sync(std::move(step)); }
  void at(Time time, Step step) override { after_time(time, std::move(step)); }
  Inbox inbox() override { return own_inbox(); }
  void on_worker(const RunContext& run, Step work) override {
    services().outside.on_worker(run, std::move(work));
  }
  void perform(OutsideCall call, Callback<Answer> done) override {
    services().outside.perform(std::move(call), std::move(done));
  }

  ThreadId id_;
  ThreadStreams streams_{*this, services(), stream(),
                         [this](const ThreadEvent& event) { Shell::record(event); }};
  HostedThread hosted_{{*this, services(), stream(), streams_}};
  std::map<RunId, Caller> callers_;
  std::optional<RunScope> live_;             // of the run that is under way
  std::optional<std::stop_source> sending_;  // of the webhook that is under way
  std::optional<Time> alarm_;                // the last that was set
};

}  // namespace

caf::actor spawn_thread_actor(caf::actor_system& system, Birth birth) {
  return system.spawn<ThreadActor>(std::move(birth));
}

}  // namespace respool
