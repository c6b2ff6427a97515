// The actor of one namespace of long-term memory: answers its commands, and takes its jobs one at a time.

#include "actors/job_attempt.h"
#include "actors/shell.h"
#include "memory/extraction.h"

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

  void handle(Asked<RunJob>& asked) {
    if (!accept(decide(state(), asked.command), asked.reply)) return;
    const CallId& id = asked.command.job.origin.call;
    if (!state().is_queued(id)) return answer(asked.reply, {});
    waiters_.emplace(id, asked.reply);
    resume();
  }

  void resume() override {
    expire();
    start_job();
  }

  void expire() {
    for (const MemoryEvent& event : expire_items(state(), turn_stamp().now())) record(event);
  }

  /// The model is asked outside the actor, which goes on answering meanwhile.
  void start_job() {
    if (attempt_ || state().jobs.empty()) return;
    const Job& job = state().jobs.front();
    if (job.retry_at > turn_stamp().now()) {
      // The due table wakes us, unless this engine leaves old work alone and so does not read it.
      if (!services().options.resume_work) after_time(*job.retry_at, [this] { resume(); });
      return;
    }
    const Callback<Extracted> done = [this, inbox = own_inbox()](const Result<Extracted>& attempt) {
      inbox([this, attempt] { conclude(attempt); });
    };
    after_sync([this, attempt = JobAttempt{stream(), job.spec, attempt_.emplace().get_token(), done}] {
      attempt_job(services(), attempt);
    });
  }

  void conclude(const Result<Extracted>& attempt) {
    attempt_.reset();
    expire();
    for (const MemoryEvent& event : conclude_job(state(), attempt, turn_stamp().now())) {
      record(event);
      if (const auto* ended = std::get_if<JobEnded>(&event)) tell_waiters(*ended);
    }
    resume();
  }

  void tell_waiters(const JobEnded& ended) {
    while (const auto waiter = waiters_.extract(ended.job))
      answer(waiter.mapped(), ended.error ? fail(*ended.error) : Result<>());
  }

  void abandon(const Error& error) override {
    if (attempt_) attempt_->request_stop();
    attempt_.reset();
    for (const auto& [job, reply] : std::exchange(waiters_, {})) reply(fail(error));
  }

  bool is_working() const override { return attempt_ || !waiters_.empty(); }

  std::optional<std::stop_source> attempt_;
  std::multimap<CallId, Reply<void>> waiters_;
};

}  // namespace

caf::actor spawn_namespace_actor(caf::actor_system& system, Birth birth) {
  return system.spawn<NamespaceActor>(std::move(birth));
}

}  // namespace respool
