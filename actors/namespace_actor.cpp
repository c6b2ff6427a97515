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

  void handle(Asked<GetItem>& asked) { answer(asked.reply, look_up(state(), asked.command)); }

  void handle(Asked<PutItem>& asked) {
    if (accept(decide(state(), asked.command), asked.reply)) answer(asked.reply, {});
  }

  void handle(Asked<DeleteItem>& asked) {
    if (accept(decide(state(), asked.command), asked.reply)) answer(asked.reply, {});
  }

  void handle(Asked<RunJob>& asked) {
    if (!accept(decide(state(), asked.command), asked.reply)) return;
    const JobId& id = asked.command.job.origin.job;
    if (!state().is_queued(id)) return answer(asked.reply, {});
    waiters_.emplace(id, asked.reply);
    resume();
  }

  /// The model is asked outside the actor, which goes on answering meanwhile.
  void resume() override {
    if (attempt_ || state().jobs.empty()) return;
    const Job& job = state().jobs.front();
    if (job.retry_at > turn_stamp().now()) return;  // the due table will wake us
    const Revision stored = state().latest(job.spec.key);
    const Callback<Json> done = [this, inbox = own_inbox(),
                                 version = stored.version](const Result<Json>& document) {
      inbox([this, version, document] { conclude(version, document); });
    };
    after_sync([this, attempt = JobAttempt{stream().space, job.spec, stored, attempt_.emplace().get_token(),
                                           done}] { attempt_job(services(), attempt); });
  }

  void conclude(std::uint64_t version, const Result<Json>& document) {
    attempt_.reset();
    for (const MemoryEvent& event : conclude_job(state(), version, document, turn_stamp().now())) {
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
  std::multimap<JobId, Reply<void>> waiters_;
};

}  // namespace

caf::actor spawn_namespace_actor(caf::actor_system& system, Birth birth) {
  return system.spawn<NamespaceActor>(std::move(birth));
}

}  // namespace respool
