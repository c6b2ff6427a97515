// The actor of one thread: answers its commands, and takes its runs one at a time.

#include "actors/shell.h"
#include "graph/run/graph_run.h"
#include "graph/views.h"

namespace respool {
namespace {

class ThreadActor final : public Shell<Thread>, private RunHost {
 public:
  ThreadActor(caf::actor_config& config, Birth birth) : Shell(config, std::move(birth)), id_{stream().name} {}

 private:
  /// What the log does not hold about a run that has not ended.
  struct Caller {
    std::shared_ptr<RunContext> context;  // none if the run was queued before a restart
    Listener listener;
    std::vector<Reply<RunResult>> replies;
  };

  bool open(Letter& letter) override {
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
    answer(asked.reply, look_up(state(), asked.command, setting()));
  }

  template <class Put>
    requires std::is_same_v<typename Put::Reply, SaveOutcome>
  void handle(Asked<Put>& asked) {
    if (!knows_base(state(), asked.command.base)) return answer(asked.reply, SaveOutcome());
    if (!accept(decide(state(), asked.command, setting()), asked.reply)) return;
    answer(asked.reply, SaveOutcome{.is_saved = true, .incarnation = state().created_at});
  }

  template <class Rewrite>
    requires requires(const Thread& thread, const Rewrite& rewrite, const Setting& setting) {
      restate(thread, rewrite, setting);
    }
  void handle(Asked<Rewrite>& asked) {
    const Result<Restatement> events = restate(state(), asked.command, setting());
    if (events && !events->empty()) rebase(*events);
    answer(asked.reply, events.map([](const Restatement& /*events*/) {}));
  }

  void handle(Asked<RecordCall>& asked) {
    if (accept(decide(state(), asked.command, setting()), asked.reply)) answer(asked.reply, {});
  }

  void handle(Asked<CreateThread>& asked) {
    if (!accept(decide(state(), asked.command, setting()), asked.reply)) return;
    answer(asked.reply, look_up(state(), GetThread(), setting()));
  }

  void handle(Asked<DeleteThread>& asked) {
    live_.reset();
    if (!accept(decide(state(), asked.command, setting()), asked.reply)) return;
    abandon({Code::not_found, "the thread was deleted"});
    answer(asked.reply, {});
  }

  void handle(Asked<UpdateState>& asked) {
    if (!accept(decide(state(), asked.command, setting()), asked.reply)) return;
    update_status(false);
    const CheckpointRef& saved = state().latest(asked.command.at.ns)->header.at;
    JsonWriter out;
    ThreadView(out.begin_object().key("checkpoint"), id_, state()).write_reference(saved.ns, saved.id);
    answer(asked.reply, out.key("checkpoint_id").text(saved.id.text).end_object().take());
  }

  void handle(Asked<StartRun>& asked) {
    StartRun& command = asked.command;
    if (!accept(decide(state(), command, setting()), asked.reply)) return;
    const RunId id = state().queue.back();
    while (command.multitask == Multitask::interrupt && state().queue.front() != id) {
      end_run(RunId(state().queue.front()), RunStatus::interrupted, std::nullopt);
    }
    update_status(false);
    if (command.listener.on_accepted)
      after_sync([accepted = std::move(command.listener.on_accepted), id] { accepted(id); });
    if (!command.waits)
      answer(asked.reply, RunResult{.id = id, .description = *look_up(state(), GetRun{id}, setting())});
    // A run in the background keeps its answered reply too, and with it its place in the gateway's count.
    callers_[id] = {
        context_of(state().find(id)->spec, std::move(command.configurable), std::move(command.context)),
        std::move(command.listener),
        {asked.reply}};
    resume();
  }

  void handle(Asked<JoinRun>& asked) {
    const auto run = find_run(state(), id_, asked.command.run);
    if (run && !has_ended(**run)) return callers_[asked.command.run].replies.push_back(asked.reply);
    answer(asked.reply,
           run.map([this](const Run* ended) { return result_of(state(), *ended, services().graphs); }));
  }

  void handle(Asked<CancelRun>& asked) {
    const auto run = find_run(state(), id_, asked.command.run);
    if (run && !has_ended(**run)) end_run(asked.command.run, RunStatus::interrupted, std::nullopt);
    answer(asked.reply, run.map([](const Run* /*run*/) {}));
  }

  void resume() override {
    if (live_ || state().queue.empty()) return;
    const Run& run = *state().find(state().queue.front());
    if (const auto started = start(run); !started)
      end_run(RunId(run.spec.id), RunStatus::error, started.error());
  }

  Result<> start(const Run& run) {
    const RunSpec& spec = run.spec;
    RESPOOL_TRY(graph, services().graphs.find(spec.graph));
    Caller& caller = callers_[spec.id];
    auto context = caller.context ? caller.context : context_of(spec, json_of(spec.configurable), {});
    live_.emplace(static_cast<RunHost&>(*this), services().node_cache, spec, std::move(context),
                  std::move(caller.listener));
    if (run.status == RunStatus::pending) {
      record(RunStarted{spec.id});
      RESPOOL_TRY(opening, open_run(state(), *graph, spec, live_->labels, stamp()));
      for (const ThreadEvent& event : opening) record(event);
    }
    if (spec.has_private_values && !caller.context) return fail(context_lost());
    GraphRun::start(
        *live_, *graph, {}, std::nullopt, live_->stop.get_token(), [this, graph = graph](Stopped stopped) {
          after_this([this, graph, stopped = std::move(stopped), token = live_->stop.get_token()] {
            if (!token.stop_requested()) on_stopped(*graph, stopped);
          });
        });
    return {};
  }

  void on_stopped(const Graph& graph, const Stopped& stopped) {
    if (std::holds_alternative<Paused>(stopped)) live_->stream.paused(graph);
    const auto* error = std::get_if<Error>(&stopped);
    end_run(RunId(live_->spec.id), error ? RunStatus::error : RunStatus::success,
            error ? std::optional(*error) : std::nullopt);
  }

  void end_run(const RunId& id, RunStatus status, std::optional<Error> error) {
    if (live_ && live_->spec.id == id) live_.reset();
    record(RunEnded{id, status, std::move(error)});
    update_status(status == RunStatus::error);
    const Run& run = *state().find(id);
    services().metrics->run_ended(run.spec.graph, name_of(status));
    const RunResult result = result_of(state(), run, services().graphs);
    const auto caller = callers_.extract(id);
    if (run.spec.deletes_thread && state().queue.empty()) record(ThreadDeleted{});
    for (const auto& reply : caller ? caller.mapped().replies : std::vector<Reply<RunResult>>())
      answer(reply, result);
    if (!state().queue.empty()) after_this([this] { resume(); });
  }

  void update_status(bool last_run_failed) {
    const ThreadStatus status = status_of(state(), last_run_failed);
    if (status != state().status) record(StatusChanged{status});
  }

  void abandon(const Error& error) override {
    live_.reset();
    for (const auto& [id, caller] : std::exchange(callers_, {})) {
      for (const auto& reply : caller.replies) answer(reply, fail(error));
    }
  }

  bool is_working() const override { return live_ || !callers_.empty(); }

  std::shared_ptr<RunContext> context_of(const RunSpec& spec, Json configurable, Json context) const {
    Mask mask;
    if (spec.has_private_values) {
      Json copy = configurable;
      mask.hide(take_secrets(copy));
      mask.hide(context);
    }
    return std::make_shared<RunContext>(
        RunContext{stream().space, id_, spec.id, spec.subject, std::move(configurable), std::move(context),
                   std::move(mask), &services().outside.tools(), spec.deletes_thread});
  }

  static bool has_ended(const Run& run) {
    return run.status != RunStatus::pending && run.status != RunStatus::running;
  }

  Setting setting() { return {id_, services().graphs, stamp()}; }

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
  std::map<RunId, Caller> callers_;
  std::optional<RunScope> live_;  // of the run that is under way
};

}  // namespace

caf::actor spawn_thread_actor(caf::actor_system& system, Birth birth) {
  return system.spawn<ThreadActor>(std::move(birth));
}

}  // namespace respool
