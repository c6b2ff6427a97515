// The actor of one namespace of long-term memory: answers its commands, and takes its jobs one at a time.

#include "actors/jobs/attempt.h"
#include "actors/shell.h"

namespace respool {
namespace {

class NamespaceActor final : public Shell<Namespace> {
 public:
  using Shell::Shell;

 private:
  bool open(Letter& letter) override {
    expire();
    std::visit(
        [this](auto& asked) {
          if constexpr (requires { this->handle(asked); }) this->handle(asked);
        },
        letter.content);
    return true;
  }

  void handle(Asked<WriteItems>& asked) {
    const std::uint64_t before = state().changes;
    if (!accept(decide(state(), asked.command), asked.reply)) return;
    const bool has_changed = state().changes > before;
    answer(asked.reply,
           Written{has_changed ? state().changes
                               : state().version_made_by(asked.command.origin.call).value_or(0)});
  }

  void handle(Asked<RefreshItems>& asked) {
    if (accept(decide(state(), asked.command), asked.reply)) answer(asked.reply, {});
  }

  void handle(Asked<EraseItems>& asked) {
    const CallId first = state().jobs.empty() ? CallId() : state().jobs.front().id;
    if (!accept(decide(state(), asked.command), asked.reply)) return;
    if (!state().queued(first)) stop_attempt();
    std::erase_if(waiters_, [this](const auto& waiter) {
      if (state().queued(waiter.first)) return false;
      this->answer(waiter.second, fail(Code::not_found, "the job was erased"));
      return true;
    });
    answer(asked.reply, {});
    start_job();
  }

  void handle(Asked<QueueJob>& asked) {
    if (!accept(decide(state(), asked.command), asked.reply)) return;
    const QueuedJob* job = state().queued(asked.command.job.id);
    if (job && asked.command.waits) {
      waiters_.emplace(job->id, asked.reply);
    } else {
      answer(asked.reply, std::nullopt);
    }
    start_job();
  }

  void handle(Asked<TakeBackJob>& asked) {
    if (accept(decide(state(), asked.command), asked.reply)) answer(asked.reply, {});
  }

  void resume() override {
    expire();
    start_job();
  }

  void expire() {
    for (const MemoryEvent& event : expire_items(state(), turn_stamp().now())) record(event);
  }

  void start_job() {
    if (attempt_ || state().jobs.empty()) return;
    // An engine that leaves old work alone takes up only what somebody waits for.
    if (!services().options.resume_work && waiters_.empty()) return;
    if (const auto time = next_attempt(state(), !waiters_.empty()); time > turn_stamp().now()) {
      // The due table wakes us, but such an engine does not read it.
      if (!services().options.resume_work) after_time(*time, [this] { resume(); });
      return;
    }
    const Cancellation cancellation = attempt_.emplace().get_token();
    const Callback<JobOutcome> done = [this, inbox = own_inbox(), cancellation](Result<JobOutcome> outcome) {
      inbox([this, cancellation, outcome = std::move(outcome)] {
        if (!cancellation.stop_requested()) conclude(outcome ? *outcome : JobOutcome{fail(outcome.error())});
      });
    };
    const QueuedJob& job = state().jobs.front();
    after_sync([this, id = job.id, share = share_of(stream().space, job.subject, stream().name), cancellation,
                done] { JobAttempt::start(services(), stream().space, id, share, cancellation, done); });
  }

  void conclude(JobOutcome outcome) {
    attempt_.reset();
    expire();
    for (const MemoryEvent& event :
         conclude_job(state(), std::move(outcome), turn_stamp().now(), !waiters_.empty())) {
      record(event);
      if (const auto* ended = std::get_if<JobEnded>(&event)) tell_waiters(*ended);
    }
    start_job();
  }

  void tell_waiters(const JobEnded& ended) {
    services().metrics->job_ended(ended.error.has_value());
    while (const auto waiter = waiters_.extract(ended.job)) answer(waiter.mapped(), ended.error);
  }

  void stop_attempt() {
    if (attempt_) attempt_->request_stop();
    attempt_.reset();
  }

  void abandon(const Error& error) override {
    stop_attempt();
    for (const auto& [job, reply] : std::exchange(waiters_, {})) reply(fail(error));
  }

  bool is_working() const override { return attempt_ || !waiters_.empty(); }

  std::optional<std::stop_source> attempt_;
  std::multimap<CallId, Reply<QueueJob::Reply>> waiters_;
};

}  // namespace

caf::actor spawn_namespace_actor(caf::actor_system& system, Birth birth) {
  return system.spawn<NamespaceActor>(std::move(birth));
}

}  // namespace respool
