#include "actors/gateway_actor.h"

#include <algorithm>
#include <list>
#include <thread>

#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <spdlog/spdlog.h>

#include "actors/cluster/cluster.h"
#include "actors/intake.h"
#include "actors/mail.h"

namespace respool {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kTick = std::chrono::milliseconds(100);
constexpr auto kIdleLifetime = std::chrono::seconds(60);
// Passivation looks at this many actors at a time, so that a crowd of busy ones cannot hold it up.
constexpr std::size_t kLookedAtPerLetter = 8;
constexpr std::size_t kLookedAtPerTick = 4096;
constexpr long kWokenAtOnce = 2048;

unsigned scheduler_threads() { return std::max(1U, std::thread::hardware_concurrency()); }

auto* spawner_of(StreamKind kind) {
  if (kind == StreamKind::thread) return spawn_thread_actor;
  return kind == StreamKind::memory ? spawn_namespace_actor : spawn_cron_actor;
}

bool may_start_work(const Letter& letter) {
  return letter.starts_run() || std::holds_alternative<Asked<QueueJob>>(letter.content) ||
         std::holds_alternative<Asked<Wake>>(letter.content);
}

/// A new actor joins the scheduler's queue at its end.
void after_runnable_actors(caf::actor_system& system, const Step& step) {
  // With no argument, CAF would bind a reference to a null tuple.
  system.spawn([](const Continuation& next) { next.step(); }, Continuation{step});
}

class GatewayActor final : public caf::event_based_actor {
 public:
  GatewayActor(caf::actor_config& config, Services* services)
      : event_based_actor(config), services_(*services) {}

  caf::behavior make_behavior() override {
    set_default_handler(caf::drop);
    return {
        [this](LetterPtr& letter) { route(std::move(letter)); },
        [this](Work& work) { queue(std::move(work)); },
        [](Continuation& next) { next.step(); },
        [this](caf::tick_atom) { tick(); },
    };
  }

  void wake_unfinished(Gateway::Streams taken_over) {
    is_waking_ = true;
    services_.readers.post([&services = services_, taken_over = std::move(taken_over)] {
      for (const StreamKey& stream : streams_due(services, kDueAtRestart, kDueAtRestart)) {
        if (taken_over(stream)) services.gateway.deliver(make_letter(stream, {}, Wake{}, nullptr));
      }
    });
  }

  std::vector<StreamKey> working_streams() const {
    std::vector<StreamKey> streams;
    for (const Resident& resident : by_use_) {
      const std::uint64_t rested_after = resident.presence->rested_after;
      if (rested_after == Presence::kBusy || rested_after < resident.last_work)
        streams.push_back(resident.stream);
    }
    return streams;
  }

  void send_off(const Gateway::Streams& leaving, const Departure& departure) {
    for (const Resident& resident : by_use_) {
      if (leaving(resident.stream)) anon_send(resident.actor, departure);
    }
  }

  void dismiss(const StreamKey& stream) {
    const auto found = by_stream_.find(stream);
    if (found != by_stream_.end() && found->second->is_idle()) retire(found->second);
  }

  void on_exit() override {
    for (const Resident& resident : by_use_)
      caf::anon_send_exit(resident.actor, caf::exit_reason::user_shutdown);
    by_stream_.clear();
    by_use_.clear();
    lanes_.clear();
    intake_ = Intake(scheduler_threads());
  }

 private:
  struct Resident {
    StreamKey stream;
    caf::actor actor;
    std::shared_ptr<Presence> presence;
    std::uint64_t letters = 0;
    std::uint64_t last_work = 0;  // the number of the last letter that may have started some
    Clock::time_point used_at;

    bool is_idle() const { return presence->idle_after == letters; }
  };

  void route(LetterPtr letter) {
    if (letter->sender.empty()) return hand_over(std::move(letter));
    intake_.has_room() ? let_in(std::move(letter)) : intake_.hold(std::move(letter));
  }

  void let_in(LetterPtr letter) {
    hand_over(std::move(letter));
    if (!intake_.count_one()) return;
    const Step end_round = [this, began = Clock::now()] {
      intake_.end_round(Clock::now() - began);
      while (LetterPtr next = intake_.take()) let_in(std::move(next));
      if (const auto longest_wait = services_.options.longest_wait)
        services_.gateway.admission().set_pressures(intake_.measure(Clock::now(), *longest_wait));
    };
    after_those_woken(end_round);
  }

  /// Takes the way that a sleeping stream's actor does: the scheduler, the loaders, and the scheduler again.
  /// A round that ended sooner would let a flood gather behind the loaders, in front of everybody.
  void after_those_woken(const Step& step) {
    const Step report = [self = caf::actor(this), step] { caf::anon_send(self, Continuation{step}); };
    const Step after_loads = [&actors = system(), report] { after_runnable_actors(actors, report); };
    after_runnable_actors(system(),
                          [&loaders = services_.loaders, after_loads] { loaders.post(after_loads); });
  }

  void hand_over(LetterPtr letter) {
    if (Cluster* cluster = services_.cluster.get(); cluster && !cluster->serves(*letter))
      return cluster->pass_on(letter);
    Resident& resident = resident_for(letter->to);
    ++resident.letters;
    if (may_start_work(*letter)) resident.last_work = resident.letters;
    anon_send(resident.actor, std::move(letter));
    passivate(kLookedAtPerLetter);
  }

  Resident& resident_for(const StreamKey& stream) {
    const auto [entry, is_new] = by_stream_.try_emplace(stream);
    if (is_new) {
      auto presence = std::make_shared<Presence>();
      const auto spawn = spawner_of(stream.kind);
      entry->second =
          by_use_.insert(by_use_.end(), {stream, spawn(system(), {services_, stream, presence}), presence});
      ++services_.residency.actors;
    }
    touch(entry->second);
    return *entry->second;
  }

  void touch(std::list<Resident>::iterator resident) {
    resident->used_at = now_;
    by_use_.splice(by_use_.end(), by_use_, resident);
  }

  /// Stops the idle actors that were used longest ago, while they are over the budget or long unused.
  void passivate(std::size_t to_look_at) {
    for (to_look_at = std::min(to_look_at, by_use_.size()); to_look_at > 0; --to_look_at) {
      const Resident& oldest = by_use_.front();
      const bool is_over_budget = services_.residency.bytes > services_.options.memory_budget_bytes;
      if (!is_over_budget && now_ - oldest.used_at < kIdleLifetime) return;
      oldest.is_idle() ? retire(by_use_.begin()) : touch(by_use_.begin());
    }
  }

  void retire(std::list<Resident>::iterator resident) {
    services_.residency.bytes -= resident->presence->bytes;
    --services_.residency.actors;
    caf::anon_send_exit(resident->actor, caf::exit_reason::user_shutdown);
    by_stream_.erase(resident->stream);
    by_use_.erase(resident);
  }

  void queue(Work work) {
    Lane& lane = lanes_[work.lane];
    services_.metrics->work_queued(work);
    lane.push(std::move(work));
    start_what_fits(lane);
  }

  void start_what_fits(Lane& lane) {
    while (auto work = lane.take()) {
      services_.metrics->work_started(*work);
      const Step release = [this, &lane, name = work->lane, priority = work->priority] {
        services_.metrics->work_ended(name, priority);
        lane.release(priority);
        start_what_fits(lane);
      };
      work->start(Slot(nullptr, [self = caf::actor(this), release](void*) {
        caf::anon_send(self, Continuation{release});
      }));
    }
  }

  void tick() {
    now_ = Clock::now();
    Admission& admission = services_.gateway.admission();
    admission.tidy();
    services_.metrics->set_requests_in_flight(admission.in_flight());
    passivate(kLookedAtPerTick);
    if (is_waking_) wake_due();
    if (is_waking_) services_.upkeep.tick();
    delayed_send(this, kTick, caf::tick_atom::value);
  }

  /// A stream stays due until its work is on disk, and after a long stop very many are. So only a share of
  /// them is being woken at a time, and the table is read again only when each has had its turn.
  void wake_due() {
    if (!due_.empty()) return wake_next();
    if (std::exchange(is_reading_due_, true)) return;
    services_.readers.post([this, self = caf::actor(this), &services = services_] {
      auto streams = streams_due(services, kDueAtRestart + Duration(1), system_time());
      std::ranges::reverse(streams);
      caf::anon_send(self, Continuation{[this, streams = std::move(streams)]() mutable {
                       is_reading_due_ = false;
                       due_ = std::move(streams);
                       wake_next();
                     }});
    });
  }

  void wake_next() {
    for (; !due_.empty() && wakes_.use_count() <= kWokenAtOnce; due_.pop_back())
      hand_over(
          make_letter(std::move(due_.back()), {}, Wake{}, [wakes = wakes_](const Result<>& /*opened*/) {}));
  }

  static std::vector<StreamKey> streams_due(const Services& services, Time from, Time until) {
    auto streams = services.journal->due(from, until);
    if (!streams) spdlog::error("cannot read the due table: {}", streams.error().message);
    if (streams && services.cluster)
      std::erase_if(*streams, [&](const StreamKey& stream) { return !services.cluster->owns(stream); });
    return std::move(streams).value_or(std::vector<StreamKey>());
  }

  Services& services_;
  Clock::time_point now_ = Clock::now();
  bool is_waking_ = false;
  std::shared_ptr<void> wakes_ = std::make_shared<char>();  // held by each that has not been opened
  std::vector<StreamKey> due_;                              // yet to be woken, the earliest last
  bool is_reading_due_ = false;
  Intake intake_{scheduler_threads()};
  std::list<Resident> by_use_;  // the most recently used last
  boost::unordered_flat_map<StreamKey, std::list<Resident>::iterator> by_stream_;
  std::map<std::string, Lane> lanes_;
};

}  // namespace

struct Gateway::System {
  struct Config : caf::actor_system_config {
    Config() {
      // Work stealing polls, which costs more than it gains when most messages come from other threads.
      set("scheduler.policy", caf::atom("sharing"));
      set("scheduler.max-threads", scheduler_threads());
    }
  };
  explicit System(Services& services)
      : services(services), actors(config), gateway(actors.spawn<GatewayActor>(&services)) {}

  /// Calls `step` in a turn of the gateway actor.
  void with_actor(std::function<void(GatewayActor&)> step) const {
    auto* const actor = caf::actor_cast<GatewayActor*>(gateway);
    caf::anon_send(gateway, Continuation{[actor, step = std::move(step)] { step(*actor); }});
  }

  Services& services;
  Config config;
  caf::actor_system actors;
  caf::actor gateway;
};

Gateway::Gateway(Services& services)
    : admission_(services.options.requests_per_subject, services.options.requests_in_all),
      system_(std::make_unique<System>(services)) {
  caf::anon_send(system_->gateway, caf::tick_atom::value);
}

Gateway::~Gateway() { stop(); }

void Gateway::start_waking(Streams taken_over) {
  system_->with_actor(
      [taken_over = std::move(taken_over)](GatewayActor& actor) { actor.wake_unfinished(taken_over); });
}

void Gateway::deliver(LetterPtr letter) {
  if (!letter->sender.empty()) {
    auto ticket = admission_.admit(letter->sender, letter->starts_run());
    if (!ticket) return letter->refuse(ticket.error());
    std::visit([&](const auto& asked) { asked.reply.hold(std::move(*ticket)); }, letter->content);
  }
  if (Cluster* cluster = system_->services.cluster.get()) cluster->insist_on(*letter);
  route(std::move(letter));
}

void Gateway::route(LetterPtr letter) {
  if (Cluster* cluster = system_->services.cluster.get(); cluster && !cluster->serves(*letter))
    return cluster->pass_on(letter);
  caf::anon_send(system_->gateway, std::move(letter));
}

void Gateway::find_working(Callback<std::vector<StreamKey>> done) {
  system_->with_actor([reply = Reply<std::vector<StreamKey>>(std::move(done))](GatewayActor& actor) {
    reply(actor.working_streams());
  });
}

void Gateway::send_off(Streams leaving, Callback<> done) {
  const Departure departure{{nullptr, [done = std::move(done)](void*) { done({}); }}};
  system_->with_actor(
      [leaving = std::move(leaving), departure](GatewayActor& actor) { actor.send_off(leaving, departure); });
}

void Gateway::dismiss(StreamKey stream) {
  system_->with_actor([stream = std::move(stream)](GatewayActor& actor) { actor.dismiss(stream); });
}

void Gateway::submit(Work work) { caf::anon_send(system_->gateway, std::move(work)); }

void Gateway::stop() {
  caf::anon_send_exit(system_->gateway, caf::exit_reason::user_shutdown);
  system_->actors.await_all_actors_done();
}

}  // namespace respool
