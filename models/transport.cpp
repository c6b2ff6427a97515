#include "models/transport.h"

#include <csignal>
#include <optional>
#include <random>
#include <thread>
#include <unordered_map>

#include "models/attempt.h"
#include "models/event_loop.h"
#include "models/retry.h"
#include "models/transfer_pool.h"

namespace respool {
namespace {

using Clock = EventLoop::Clock;

/// A request, from its first attempt to its last.
struct Call {
  std::uint64_t id;
  ServiceRequest request;
  Callback<ServiceReply> done;
  EventLoop::Timer backoff;
  int attempts = 0;
  std::optional<RequestAttempt> attempt;
  std::optional<std::stop_callback<EventLoop::Task>> on_cancel;
};

bool may_try_again(const Call& call, const Result<ServiceReply>& outcome) {
  const ServiceRequest& request = call.request;
  if (!request.repeatable || call.attempts >= request.max_attempts) return false;
  if (request.reader && request.reader->has_passed_on()) return false;
  if (outcome) return is_transient(outcome->status);
  return outcome.error().code != Code::too_large && outcome.error().code != Code::invalid_argument;
}

/// Leaves signals to the program's own threads, and keeps a write to a closed socket from ending it.
void block_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGPIPE, SIGINT, SIGTERM}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

auto cancelled() { return fail(Code::cancelled, "the call was cancelled"); }

}  // namespace

struct Transport::Impl {
  void begin(ServiceRequest request, const Cancellation& cancellation, Callback<ServiceReply> done) {
    if (loop.stopping() || cancellation.stop_requested()) return done(cancelled());
    for (const auto& [name, value] : request.headers) {
      if (auto valid = check_header(name, value); !valid) return done(fail(valid.error()));
    }
    const std::uint64_t id = next_id++;
    // NOLINTNEXTLINE(modernize-make-unique): a timer cannot be moved into place
    calls[id].reset(new Call{id, std::move(request), std::move(done), EventLoop::Timer(loop)});
    Call& call = *calls[id];
    call.on_cancel.emplace(cancellation, [this, id] { loop.post([this, id] { end(id, cancelled()); }); });
    start_attempt(call);
  }

  void start_attempt(Call& call) {
    ++call.attempts;
    call.attempt.emplace(loop, pool, call.request, [this, &call](Result<ServiceReply> outcome) {
      after_attempt(call, std::move(outcome));
    });
  }

  void after_attempt(Call& call, Result<ServiceReply> outcome) {
    if (!may_try_again(call, outcome)) return end(call.id, std::move(outcome));
    // The backoff comes on top of what was asked for: a service tells all its callers the same time.
    const auto asked = Clock::now() + call.attempt->requested_wait().value_or(std::chrono::milliseconds(0));
    const auto next = asked + backoff(call.request.first_backoff, call.attempts, jitter(random));
    if (next >= call.request.deadline) return end(call.id, std::move(outcome));
    call.attempt.reset();
    call.backoff.set(next, [this, &call] { start_attempt(call); });
  }

  void end(std::uint64_t id, Result<ServiceReply> outcome) {
    const auto found = calls.find(id);
    if (found == calls.end()) return;
    const auto done = std::move(found->second->done);
    calls.erase(found);
    done(std::move(outcome));
  }

  void shut_down() {
    loop.stop();
    while (!calls.empty()) end(calls.begin()->first, cancelled());
  }

  EventLoop loop;
  TransferPool pool{loop};
  std::unordered_map<std::uint64_t, std::unique_ptr<Call>> calls;
  std::uint64_t next_id = 0;
  std::minstd_rand random{std::random_device{}()};
  std::uniform_real_distribution<double> jitter;
  std::thread thread{[this] {
    block_signals();
    loop.run();
  }};
};

Transport::Transport() : impl_(std::make_unique<Impl>()) {}

Transport::~Transport() {
  post([this] { impl_->shut_down(); });
  impl_->thread.join();
}

void Transport::send(ServiceRequest request, Cancellation cancellation, Callback<ServiceReply> done) {
  post([this, request = std::move(request), cancellation = std::move(cancellation),
        done = std::move(done)]() mutable {
    impl_->begin(std::move(request), cancellation, std::move(done));
  });
}

void Transport::post(std::function<void()> task) { impl_->loop.post(std::move(task)); }

}  // namespace respool
