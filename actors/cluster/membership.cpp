#include "actors/cluster/membership.h"

#include <ctime>

#include <spdlog/spdlog.h>

#include "actors/cluster/letter_codec.h"
#include "actors/services.h"
#include "actors/upkeep/erasure.h"

namespace respool {
namespace {

constexpr auto kBeatInterval = std::chrono::milliseconds(500);
constexpr auto kBeatSlice = std::chrono::milliseconds(20);
constexpr auto kPauseBeforeRejoining = std::chrono::milliseconds(200);
constexpr auto kLeaseMargin = std::chrono::milliseconds(500);  // for PostgreSQL's clock being set forward
constexpr auto kLongestWaitForNodes = std::chrono::minutes(30);

/// Unlike the steady clock, this one goes on while the machine is suspended.
Duration time_since_boot() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) +
         std::chrono::duration_cast<Duration>(std::chrono::nanoseconds(now.tv_nsec));
}

}  // namespace

Membership::Membership(Services& services, postgres::PostgresJournal& journal)
    : services_(services), journal_(journal), shards_(services, journal) {}

Result<> Membership::start(std::string url, std::string about, Hooks hooks) {
  about_ = std::move(about);
  url_ = std::move(url);
  hooks_ = std::move(hooks);
  return wait_for<void>([this](Callback<> done) {
    first_join_.emplace(std::move(done));
    thread_ = std::jthread([this](const std::stop_token& stop) { work_until(stop); });
  });
}

void Membership::stop() {
  thread_ = {};
  reloader_.stop();
  std::unique_lock lock(mutex_);
  is_stopped_ = true;
  const std::list<Waiter> unanswered = std::move(new_waiters_);
  lock.unlock();
}

void Membership::drain() {
  is_draining_ = true;
  has_news_ = true;
}

bool Membership::is_ready() const { return time_since_boot() < ready_until_.load(); }

void Membership::when_all_reach(Position postgres::NodeReport::* figure, std::optional<Position> position,
                                Callback<> done) {
  const Reply<void> reply(std::move(done));
  const std::scoped_lock lock(mutex_);
  if (!is_stopped_) new_waiters_.push_back({figure, position, reply});
  has_news_ = true;
}

void Membership::work_until(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "membership");
  std::string last_complaint;
  while (!stop.stop_requested()) {
    const Result<> outcome = guarded([&] {
      join();
      last_complaint.clear();
      for (; !stop.stop_requested(); await_next_beat(stop)) beat();
      shards_.drop_all();
      journal_.leases().leave();
    });
    withdraw(outcome ? Error{Code::unavailable, "the server is stopping"} : outcome.error());
    if (outcome) return;
    if (std::exchange(last_complaint, outcome.error().message) != outcome.error().message)
      spdlog::error("this node is out of the cluster, and will join again: {}", last_complaint);
    if (journal_.is_outdated()) return std::invoke(services_.options.cluster->on_outdated);
    std::this_thread::sleep_for(kPauseBeforeRejoining);
  }
}

/// The others hand shards over as soon as they see it, so it first does whatever takes long.
void Membership::join() {
  value_or_throw(current_rows(services_));
  journal_.leases().join(url_, kLinkProtocol, about_);
  value_or_throw(services_.catch_up());
  joined_at_ = journal_.end_of_server_items();
  spdlog::info("joined the cluster");
}

void Membership::beat() {
  postgres::Leases& leases = journal_.leases();
  if (leases.node() == 0) throw StorageError(Code::unavailable, "its log has failed");
  const bool has_news = has_news_.exchange(false);
  const bool has_new_waiters = take_new_waiters();
  value_or_throw(services_.catch_up());
  const postgres::NodeReport before = std::exchange(reported_, report());
  const Duration renewed_at = time_since_boot();
  leases.renew(reported_);
  if (has_news || has_new_waiters || before.compacted != reported_.compacted) leases.announce();

  postgres::Roster roster = leases.roster();
  if (reported_.followed >= joined_at_) {
    ready_until_ = renewed_at + postgres::kLease - kLeaseMargin;
    shards_.settle(roster, reported_.is_draining);
  }
  hooks_.on_roster(leases.node(), roster);
  if (first_join_ && is_ready()) (*std::exchange(first_join_, std::nullopt))({});
  answer_waiters(roster);
}

void Membership::await_next_beat(const std::stop_token& stop) {
  const auto next = Clock::now() + (shards_.is_holding_runs() ? kBeatSlice : kBeatInterval);
  postgres::Leases& leases = journal_.leases();
  const auto is_wanted = [&] {
    return has_news_ || stop.stop_requested() || leases.node() == 0 ||
           value_or_throw(journal_.last_compaction()).through != reported_.compacted;
  };
  while (Clock::now() < next && !is_wanted() && !leases.has_news(kBeatSlice)) {
  }
}

postgres::NodeReport Membership::report() {
  const Position end = journal_.end();
  const Position reloaded = reloaded_through_;
  const bool is_stale = journal_.end_of_server_items() > reloaded;
  if (is_stale && !is_reloading_.exchange(true)) reloader_.post([this] { reload(); });
  return {is_draining_, is_stale ? std::max(reloaded, reported_.followed) : end,
          value_or_throw(journal_.last_compaction()).through};
}

void Membership::reload() {
  const Position through = journal_.end_of_server_items();
  const Result<> reloaded = hooks_.reload();
  if (reloaded) reloaded_through_ = through;
  is_reloading_ = false;
  if (reloaded) has_news_ = true;
}

bool Membership::take_new_waiters() {
  const std::scoped_lock lock(mutex_);
  const bool has_any = !new_waiters_.empty();
  waiters_.splice(waiters_.end(), new_waiters_);
  return has_any;
}

/// A node that is not in the roster yet will catch up before it serves.
void Membership::answer_waiters(const postgres::Roster& roster) {
  std::erase_if(waiters_, [&](Waiter& waiter) {
    waiter.position = waiter.position.value_or(journal_.end_of_server_items());
    const auto behind = std::ranges::find_if(roster.nodes, [&](const postgres::Node& node) {
      return node.report.*waiter.figure < waiter.position;
    });
    const bool is_reached = behind == roster.nodes.end();
    if (!is_reached && Clock::now() - waiter.since < kLongestWaitForNodes) return false;
    waiter.reply(is_reached ? Result<>()
                            : fail(Code::timed_out, fmt::format("the node at {} is behind", behind->url)));
    return true;
  });
}

void Membership::withdraw(const Error& reason) {
  ready_until_ = Duration();
  journal_.leases().give_up(journal_.leases().node());
  shards_.drop_all();
  hooks_.on_roster(0, {});
  take_new_waiters();
  for (const Waiter& waiter : std::exchange(waiters_, {})) waiter.reply(fail(reason));
  if (first_join_) (*std::exchange(first_join_, std::nullopt))(fail(reason));
}

}  // namespace respool
