// The actor of one cron: answers its commands, and takes each firing through the steps of graph/crons/cron.h.

#include "actors/shell.h"

namespace respool {
namespace {

class CronActor final : public Shell<Cron> {
 public:
  using Shell::Shell;

 private:
  static constexpr auto kPauseBeforeRedelivery = std::chrono::seconds(1);

  bool open(Letter& letter) override {
    if (!clears_cron(letter.clearance, state())) {
      letter.refuse(no_cron());
      return true;
    }
    if (auto* set = std::get_if<Asked<SetCron>>(&letter.content)) handle(*set);
    if (auto* deletion = std::get_if<Asked<DeleteCron>>(&letter.content))
      deletions_.push_back(deletion->reply);
    if (!is_delivering_) delete_if_asked();
    return true;
  }

  void handle(Asked<SetCron>& asked) {
    const Json& webhook = member(asked.command.body, "webhook");
    if (webhook.is_string() && !webhook.get_ref<const std::string&>().empty()) {
      const auto allowed = check_webhook(services().options.webhooks, webhook.get<std::string>());
      if (!allowed) return answer(asked.reply, fail(allowed.error()));
    }
    if (accept(decide(state(), asked.command, services().graphs, turn_stamp()), asked.reply))
      answer(asked.reply, to_text(cron_json(state(), id())));
  }

  /// A deletion waits for the firing that is under way, so that no run begins after it has been answered.
  void delete_if_asked() {
    for (const Reply<void>& reply : std::exchange(deletions_, {})) {
      if (accept(decide(state(), DeleteCron()), reply)) answer(reply, {});
    }
  }

  void resume() override {
    if (is_delivering_) return;
    if (!state().firing) delete_if_asked();
    if (const auto fired = fire(state(), turn_stamp().now())) record(*fired);
    const std::optional<Firing>& firing = state().firing;
    if (!firing) return;
    is_delivering_ = true;
    after_sync([this, is_delivered = firing->is_delivered] { is_delivered ? release() : deliver(); });
  }

  void deliver() {
    const auto done =
        then<RunResult>([](std::optional<Error> error) { return FiringDelivered{std::move(error)}; });
    auto run = run_of_firing(state(), id());
    run ? services().assistants.start_run(thread(), std::move(*run), done) : done(fail(run.error()));
  }

  void release() {
    services().gateway.deliver(
        make_letter(thread(), {}, PatchThread{.life = ThreadLife()},
                    then<JsonText>([](const std::optional<Error>& /*error*/) { return FiringReleased(); })));
  }

  /// Records what `event_for` makes of the thread's answer, unless asking again may bring a better one.
  template <class T>
  Callback<T> then(std::function<CronEvent(std::optional<Error>)> event_for) {
    return [this, inbox = own_inbox(), event_for = std::move(event_for)](const Result<T>& outcome) {
      inbox([this, event_for, error = outcome ? std::nullopt : std::optional(outcome.error())] {
        const Step go_on = [this] {
          is_delivering_ = false;
          resume();
        };
        if (error && is_passing(error->code) && deletions_.empty())
          return after_time(system_time() + kPauseBeforeRedelivery, go_on);
        record(event_for(error));
        go_on();
      });
    };
  }

  static bool is_passing(Code code) {
    return code == Code::overloaded || code == Code::unavailable || code == Code::storage_failed ||
           code == Code::storage_full || code == Code::version_conflict;
  }

  void abandon(const Error& error) override {
    is_delivering_ = false;
    for (const Reply<void>& reply : std::exchange(deletions_, {})) reply(fail(error));
  }

  bool is_working() const override { return is_delivering_; }

  const std::string& id() const { return stream().name; }
  StreamKey thread() const {
    return {stream().space, StreamKind::thread, thread_of_firing(state(), id()).text};
  }

  bool is_delivering_ = false;
  std::vector<Reply<void>> deletions_;
};

}  // namespace

caf::actor spawn_cron_actor(caf::actor_system& system, Birth birth) {
  return system.spawn<CronActor>(std::move(birth));
}

}  // namespace respool
