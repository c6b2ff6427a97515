#include "actors/cluster/cluster.h"

#include <spdlog/spdlog.h>

#include "actors/cluster/forwarding.h"
#include "actors/cluster/membership.h"
#include "actors/cluster/visitors.h"
#include "actors/services.h"

namespace respool {
namespace {

constexpr auto kClusterTick = std::chrono::milliseconds(20);
constexpr int kTicksPerSweep = 50;
// A node that has drained stays to send letters back, until the others must have learnt of the new owners.
constexpr auto kLingering = std::chrono::seconds(1);

/// It is tried for as long as a letter is held, counted from its first failure.
template <class Command>
void resend_if_lost(Forwarding& forwarding, Letter& letter, bool is_first = true) {
  auto* asked = std::get_if<Asked<Command>>(&letter.content);
  if (!asked) return;
  using Outcome = Result<typename Command::Reply>;
  const auto copy = std::make_shared<Letter>(letter);
  asked->reply = Reply<typename Command::Reply>([&forwarding, copy, is_first](const Outcome& outcome) {
    if (is_first) copy->sent_at = std::chrono::steady_clock::now();
    if (outcome || outcome.error().code != Code::unavailable || !forwarding.may_hold(*copy))
      return std::get<Asked<Command>>(copy->content).reply(outcome);
    resend_if_lost<Command>(forwarding, *copy, false);
    forwarding.hold(copy);
  });
}

}  // namespace

struct Cluster::Parts {
  Parts(Services& services, postgres::PostgresJournal& journal)
      : services(services),
        links(journal.link_key(),
              {std::bind_front(&Parts::on_frame, this), std::bind_front(&Parts::on_lost, this)}),
        forwarding(services.gateway, links),
        visitors(links),
        membership(services, journal) {}

  void on_frame(NodeId from, std::string_view bytes, bool is_stale) {
    const Result<> taken = guarded([&] {
      const auto frame = decode<Frame>(bytes);
      if (frame.saying == Saying::letter) return open(visitors.unpack(from, frame), is_stale);
      frame.saying < Saying::sent_back ? visitors.take(from, frame) : forwarding.take(from, frame);
    });
    if (!taken) spdlog::error("cannot read what another node has sent: {}", taken.error().message);
  }

  /// A stale letter's client may have been told that it failed, and have gone on. If not, it is sent again.
  void open(const LetterPtr& letter, bool is_stale) {
    needed_at = letter->sent_at;
    const bool is_welcome =
        !is_stale && !(is_draining && letter->starts_run()) && services.cluster->serves(*letter);
    is_welcome ? services.gateway.deliver(letter) : letter->send_back();
  }

  void on_lost(NodeId node, std::uint64_t unsent) {
    visitors.lose(node);
    forwarding.lose(node, unsent);
  }

  void on_roster(NodeId node, const postgres::Roster& latest) {
    {
      const std::scoped_lock lock(mutex);
      self = node;
      roster = latest;
    }
    links.update(node, latest.nodes);
    forwarding.retry_held();
  }

  void tick_until(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "cluster");
    for (int ticks = 0; !stop.stop_requested(); ticks = (ticks + 1) % kTicksPerSweep) {
      std::this_thread::sleep_for(kClusterTick);
      links.tick();
      forwarding.retry_held();
      if (ticks == 0) forwarding.forget_the_gone();
    }
  }

  NodeId owner_of(const StreamKey& stream) const {
    const std::scoped_lock lock(mutex);
    return roster.owners[postgres::shard_of(stream)];
  }

  Services& services;
  Links links;
  Forwarding forwarding;
  Visitors visitors;
  mutable std::mutex mutex;
  NodeId self = 0;
  postgres::Roster roster;
  std::atomic<std::chrono::steady_clock::time_point> needed_at;  // by other nodes, last
  std::atomic<bool> is_draining = false;
  Membership membership;
  std::jthread ticker{[this](const std::stop_token& stop) { tick_until(stop); }};
};

Cluster::Cluster(Services& services, postgres::PostgresJournal& journal)
    : parts_(std::make_unique<Parts>(services, journal)) {}

Cluster::~Cluster() = default;

Result<> Cluster::join(const std::string& url, bool has_key, std::function<Result<>()> reload) {
  if (const Result<> reached = parts_->links.probe(url); !reached) {
    return fail(Code::invalid_argument, fmt::format("--advertise must lead to this very node, not to another "
                                                    "or to a load balancer, and {} does not: {}",
                                                    url, reached.error().message));
  }
  const auto reload_all = [&assistants = parts_->services.assistants, reload = std::move(reload)] {
    assistants.forget_all();
    return reload();
  };
  const Json about = {
      {"version", RESPOOL_VERSION}, {"graphs", parts_->services.graphs.names()}, {"has_key", has_key}};
  RESPOOL_CHECK(parts_->membership.start(url, to_text(about),
                                         {std::bind_front(&Parts::on_roster, parts_.get()), reload_all}));
  const Json now = status();
  for (const Json& node : now["nodes"]) {
    if (node["graphs"] != about["graphs"])
      spdlog::warn("the node at {} has other graphs, and a run fails where its graph is missing",
                   text_member(node, "url"));
  }
  return {};
}

void Cluster::drain() {
  parts_->is_draining = true;
  parts_->membership.drain();
}

bool Cluster::has_drained() const {
  std::unique_lock lock(parts_->mutex);
  const bool has_successor = std::ranges::any_of(parts_->roster.nodes, [&](const postgres::Node& node) {
    return node.id != parts_->self && !node.report.is_draining;
  });
  lock.unlock();
  if (!has_successor) return true;
  const auto now = std::chrono::steady_clock::now();
  if (!parts_->membership.shards().has_none()) parts_->needed_at = now;
  return now - parts_->needed_at.load() > kLingering && !parts_->links.has_unsent();
}

void Cluster::stop() {
  parts_->forwarding.stop();
  parts_->membership.stop();
  parts_->ticker = {};
  parts_->links.stop();
}

bool Cluster::is_ready() const { return parts_->membership.is_ready(); }

Result<> Cluster::check_ready() const {
  if (is_ready()) return {};
  return fail(Code::unavailable,
              "this node is out of touch with the cluster's PostgreSQL; try another, or again shortly");
}

bool Cluster::owns(const StreamKey& stream) const { return parts_->membership.shards().owns(stream); }

bool Cluster::serves(const Letter& letter) const {
  return parts_->membership.shards().serves(letter) && is_ready();
}

void Cluster::pass_on(const LetterPtr& letter) {
  if (letter->send_back) return letter->send_back();
  // The owner has the due table too.
  if (std::holds_alternative<Asked<Wake>>(letter->content) && !owns(letter->to)) return;
  if (!Visitors::send_home(*letter)) parts_->forwarding.forward(letter, parts_->owner_of(letter->to));
}

void Cluster::insist_on(Letter& letter) {
  if (!letter.sender.empty() || letter.send_back) return;
  resend_if_lost<WriteItems>(parts_->forwarding, letter);
  resend_if_lost<QueueJob>(parts_->forwarding, letter);
}

Result<> Cluster::receive(std::string_view sealed) { return parts_->links.receive(sealed); }

void Cluster::when_all_have_followed(Callback<> done) {
  parts_->membership.when_all_reach(&postgres::NodeReport::followed, std::nullopt, std::move(done));
}

void Cluster::when_all_have_compacted(Position through, Callback<> done) {
  parts_->membership.when_all_reach(&postgres::NodeReport::compacted, through, std::move(done));
}

Json Cluster::status() const {
  const std::scoped_lock lock(parts_->mutex);
  Json nodes = Json::array();
  for (const auto& [id, url, about, report] : parts_->roster.nodes) {
    nodes.push_back(from_text(about));
    nodes.back().update({{"node", id},
                         {"url", url},
                         {"shards", parts_->roster.shards_of(id).count()},
                         {"reachable", id == parts_->self || parts_->links.reaches(id)},
                         {"draining", report.is_draining},
                         {"followed", report.followed},
                         {"compacted", report.compacted}});
  }
  return {{"node", parts_->self},
          {"shards", postgres::kShards},
          {"settled", ShardKeeper::is_settled(parts_->roster)},
          {"nodes", std::move(nodes)}};
}

}  // namespace respool
