#include "actors/gateway_actor.h"

#include <list>
#include <thread>

#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <spdlog/spdlog.h>

#include "actors/admission.h"
#include "actors/mail.h"

namespace respool {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kTick = std::chrono::milliseconds(100);
constexpr auto kIdleLifetime = std::chrono::seconds(60);
// Passivation looks at this many actors at a time, so that a crowd of busy ones cannot hold it up.
constexpr std::size_t kLookedAtPerLetter = 8;
constexpr std::size_t kLookedAtPerTick = 4096;
constexpr std::size_t kWokenAtOnce = 2048;

auto* spawner_of(StreamKind kind) {
  if (kind == StreamKind::thread) return spawn_thread_actor;
  return kind == StreamKind::memory ? spawn_namespace_actor : spawn_cron_actor;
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
        [this](caf::open_atom) { wake_unfinished(); },
        [this](caf::tick_atom) { tick(); },
    };
  }

  void on_exit() override {
    for (const Resident& resident : by_use_)
      caf::anon_send_exit(resident.actor, caf::exit_reason::user_shutdown);
    by_stream_.clear();
    by_use_.clear();
    lanes_.clear();
  }

 private:
  struct Resident {
    StreamKey stream;
    caf::actor actor;
    std::shared_ptr<Presence> presence;
    std::uint64_t letters = 0;
    Clock::time_point used_at;
  };

  void route(LetterPtr letter) {
    if (!letter->sender.empty()) {
      auto ticket = admission_.admit(letter->sender);
      if (!ticket) return letter->refuse(ticket.error());
      std::visit([&](const auto& asked) { asked.reply.hold(std::move(*ticket)); }, letter->content);
    }
    Resident& resident = resident_for(letter->to);
    ++resident.letters;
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
      if (oldest.presence->idle_after != oldest.letters) {
        touch(by_use_.begin());
        continue;
      }
      services_.residency.bytes -= oldest.presence->bytes;
      --services_.residency.actors;
      caf::anon_send_exit(oldest.actor, caf::exit_reason::user_shutdown);
      by_stream_.erase(oldest.stream);
      by_use_.pop_front();
    }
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
    admission_.tidy();
    services_.metrics->set_requests_in_flight(admission_.in_flight());
    passivate(kLookedAtPerTick);
    if (is_waking_) wake_due();
    delayed_send(this, kTick, caf::tick_atom::value);
  }

  void wake_unfinished() {
    is_waking_ = true;
    services_.readers.post([&services = services_] {
      for (const StreamKey& stream : streams_due(services, kDueAtRestart, kDueAtRestart))
        services.gateway.deliver(make_letter(stream, {}, Wake{}, nullptr));
    });
  }

  /// A stream stays due until its work is on disk, and after a long stop very many are. So only a share of
  /// them is being woken at a time, and each tick starts at another place in the list.
  void wake_due() {
    const auto unopened = static_cast<std::size_t>(wakes_.use_count());
    if (unopened >= kWokenAtOnce) return;
    services_.readers.post([&services = services_, wakes = wakes_, room = kWokenAtOnce - unopened] {
      const auto streams = streams_due(services, kDueAtRestart + Duration(1), system_time());
      for (std::size_t left = std::min(room, streams.size()); left > 0; --left) {
        const StreamKey& stream = streams[(*wakes)++ % streams.size()];
        services.gateway.deliver(make_letter(stream, {}, Wake{}, [wakes](const Result<>& /*opened*/) {}));
      }
    });
  }

  static std::vector<StreamKey> streams_due(const Services& services, Time from, Time until) {
    auto streams = services.journal->due(from, until);
    if (!streams) spdlog::error("cannot read the due table: {}", streams.error().message);
    return std::move(streams).value_or(std::vector<StreamKey>());
  }

  Services& services_;
  Clock::time_point now_ = Clock::now();
  bool is_waking_ = false;
  /// Counts the wakes so far, and is held by each that has not been opened.
  std::shared_ptr<std::atomic<std::size_t>> wakes_ = std::make_shared<std::atomic<std::size_t>>();
  Admission admission_{services_.options.requests_per_subject};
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
      set("scheduler.max-threads", std::max(1U, std::thread::hardware_concurrency()));
    }
  };
  explicit System(Services& services) : actors(config), gateway(actors.spawn<GatewayActor>(&services)) {}

  Config config;
  caf::actor_system actors;
  caf::actor gateway;
};

Gateway::Gateway(Services& services) : system_(std::make_unique<System>(services)) {
  caf::anon_send(system_->gateway, caf::tick_atom::value);
}

Gateway::~Gateway() { stop(); }

void Gateway::start_waking() { caf::anon_send(system_->gateway, caf::open_atom::value); }

void Gateway::deliver(LetterPtr letter) { caf::anon_send(system_->gateway, std::move(letter)); }

void Gateway::submit(Work work) { caf::anon_send(system_->gateway, std::move(work)); }

void Gateway::stop() {
  caf::anon_send_exit(system_->gateway, caf::exit_reason::user_shutdown);
  system_->actors.await_all_actors_done();
}

}  // namespace respool
