#include "actors/cluster/links.h"

#include <sodium.h>
#include <spdlog/spdlog.h>

#include "actors/cluster/cluster.h"
#include "actors/reply.h"
#include "persistence/rows.h"

namespace respool {
namespace {

using LinkClock = std::chrono::steady_clock;

constexpr std::size_t kLinkPieceBytes = kMebibyte / 2;  // within the body limit of proxies such as nginx
constexpr std::size_t kFrameHeadBytes = sizeof(std::uint64_t);
constexpr auto kLinkPingInterval = std::chrono::seconds(1);
constexpr auto kLinkPostTimeout = std::chrono::seconds(5);
constexpr auto kLinkSilence = std::chrono::seconds(10);  // longer than a lease, which settles most cases

constexpr std::size_t kNonceBytes = crypto_secretbox_NONCEBYTES;
constexpr std::size_t kSealBytes = kNonceBytes + crypto_secretbox_MACBYTES;

unsigned char* octets(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }
const unsigned char* octets(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string encrypted(std::string_view plain, std::string_view key) {
  std::string sealed(kSealBytes + plain.size(), '\0');
  randombytes_buf(sealed.data(), kNonceBytes);
  crypto_secretbox_easy(octets(sealed) + kNonceBytes, octets(plain), plain.size(), octets(sealed),
                        octets(key));
  return sealed;
}

std::optional<std::string> decrypted(std::string_view sealed, std::string_view key) {
  if (sealed.size() < kSealBytes) return std::nullopt;
  std::string plain(sealed.size() - kSealBytes, '\0');
  const int failed = crypto_secretbox_open_easy(octets(plain), octets(sealed) + kNonceBytes,
                                                sealed.size() - kNonceBytes, octets(sealed), octets(key));
  return failed != 0 ? std::nullopt : std::optional(std::move(plain));
}

std::uint64_t new_probe_number() {
  std::uint64_t number = 0;
  if (sodium_init() >= 0) randombytes_buf(&number, sizeof number);
  return number;
}

}  // namespace

struct Links::Piece {
  NodeId from = 0;  // 0 for a probe
  NodeId to = 0;
  std::uint64_t place = 0;
  std::uint64_t queued_until = 0;
  std::string_view bytes;
  BOOST_DESCRIBE_CLASS(Piece, (), (from, to, place, queued_until, bytes), (), ())
};

struct Links::Link {
  NodeId node = 0;
  std::string url;

  // Under the mutex of all links
  std::string outgoing;  // from `delivered` on, after `skipped` bytes
  std::size_t skipped = 0;
  std::uint64_t delivered = 0;
  std::size_t piece_bytes = 0;  // that have been tried; a repeat must be of the same
  bool is_posting = false;
  bool is_broken = false;
  std::string failure;
  LinkClock::time_point delivered_at = LinkClock::now();

  std::mutex incoming_mutex;
  std::string incoming;  // the start of a frame
  std::uint64_t received = 0;
  std::uint64_t stale_until = 0;
  std::atomic<LinkClock::time_point> received_at = LinkClock::now();

  std::size_t waiting() const { return outgoing.size() - skipped; }
};

Links::Links(std::string key, Handlers handlers)
    : key_(std::move(key)), handlers_(std::move(handlers)), probe_number_(new_probe_number()) {}

Result<> Links::probe(const std::string& url) {
  return wait_for<void>(
      [&](Callback<> done) { post(url, encode(Piece{.to = probe_number_}), std::move(done)); });
}

void Links::update(NodeId self, const std::vector<postgres::Node>& nodes) {
  std::map<NodeId, std::uint64_t> lost;
  {
    const std::scoped_lock lock(mutex_);
    std::map<NodeId, LinkPtr> kept;
    for (const postgres::Node& node : nodes) {
      if (node.id == self || (self == self_ && kept.insert(links_.extract(node.id)).inserted)) continue;
      const LinkPtr& link = kept[node.id] = std::make_shared<Link>();
      link->node = node.id;
      link->url = node.url;
    }
    for (const auto& [node, link] : links_) lost[node] = link->delivered + link->piece_bytes;
    links_ = std::move(kept);
    self_ = self;
  }
  for (const auto& [node, unsent] : lost) handlers_.on_lost(node, unsent);
}

Links::LinkPtr Links::link_to(NodeId node) const {
  const auto found = links_.find(node);
  return found == links_.end() ? nullptr : found->second;
}

bool Links::reaches(NodeId node) const {
  const std::scoped_lock lock(mutex_);
  const LinkPtr link = link_to(node);
  return link && !link->is_broken;
}

std::optional<std::uint64_t> Links::send(NodeId to, std::string_view frame) {
  const std::scoped_lock lock(mutex_);
  const LinkPtr link = link_to(to);
  if (!link) return std::nullopt;
  const std::uint64_t place = link->delivered + link->waiting();
  link->outgoing.append(ordered(frame.size())).append(frame);
  if (link->piece_bytes == 0) post_next(link);
  return place;
}

/// The piece is cut on the transport's thread, so that what is sent meanwhile shares it.
void Links::post_next(const LinkPtr& link) {
  if (std::exchange(link->is_posting, true)) return;
  transport_->post([this, link] {
    const std::scoped_lock lock(mutex_);
    if (link_to(link->node) != link) return;
    if (link->piece_bytes == 0) link->piece_bytes = std::min(link->waiting(), kLinkPieceBytes);
    const std::string_view bytes = std::string_view(link->outgoing).substr(link->skipped, link->piece_bytes);
    post(link->url,
         encode(Piece{self_, link->node, link->delivered, link->delivered + link->waiting(), bytes}),
         [this, link](const Result<>& outcome) { on_posted(link, outcome); });
  });
}

void Links::on_posted(const LinkPtr& link, const Result<>& outcome) {
  const std::scoped_lock lock(mutex_);
  link->is_posting = false;
  link->failure = outcome ? "nothing comes from it" : outcome.error().message;
  if (!outcome || link_to(link->node) != link) return;
  link->delivered_at = LinkClock::now();
  link->delivered += link->piece_bytes;
  link->skipped += std::exchange(link->piece_bytes, 0);
  if (link->skipped >= link->waiting())
    link->outgoing = link->outgoing.substr(std::exchange(link->skipped, 0));
  if (link->waiting() > 0) post_next(link);
}

void Links::post(const std::string& url, std::string_view plain, Callback<> done) {
  ServiceRequest request{.url = endpoint_url(url, kLinkPath),
                         .headers = {{"content-type", "application/octet-stream"}},
                         .body = encrypted(plain, key_),
                         .deadline = LinkClock::now() + kLinkPostTimeout};
  transport_->send(std::move(request), {}, [done = std::move(done)](const Result<ServiceReply>& reply) {
    if (!reply) return done(fail(reply.error()));
    done(reply->ok() ? Result<>()
                     : fail(Code::unavailable, fmt::format("it answers with status {}", reply->status)));
  });
}

Result<> Links::receive(std::string_view sealed) {
  const auto plain = decrypted(sealed, key_);
  if (!plain) return fail(Code::unauthorized, "only the cluster's own nodes may use this route");
  RESPOOL_TRY(piece, guarded([&] { return decode<Piece>(*plain); }));
  if (piece.from == 0 && piece.to == probe_number_) return {};
  std::unique_lock lock(mutex_);
  const LinkPtr link = piece.to == self_ ? link_to(piece.from) : nullptr;
  lock.unlock();
  if (!link) return fail(Code::unavailable, "this node has no such link");
  take_bytes(*link, piece);
  return {};
}

void Links::take_bytes(Link& link, const Piece& piece) const {
  const std::scoped_lock lock(link.incoming_mutex);
  if (piece.place != link.received) return;  // a repeat
  link.received += piece.bytes.size();
  const auto now = LinkClock::now();
  if (now - link.received_at.exchange(now) > kLinkSilence / 2) link.stale_until = piece.queued_until;
  std::string_view rest = link.incoming.append(piece.bytes);
  while (rest.size() >= kFrameHeadBytes && rest.size() - kFrameHeadBytes >= leading_number(rest)) {
    const std::string_view frame = rest.substr(kFrameHeadBytes, leading_number(rest));
    handlers_.on_frame(link.node, frame, link.received - rest.size() < link.stale_until);
    rest.remove_prefix(kFrameHeadBytes + frame.size());
  }
  if (rest.size() < link.incoming.size()) link.incoming = std::string(rest);
}

void Links::tick() {
  std::vector<NodeId> broken;
  {
    const std::scoped_lock lock(mutex_);
    const auto now = LinkClock::now();
    for (const auto& [node, link] : links_) {
      if (link->waiting() > 0 || now - link->delivered_at > kLinkPingInterval) post_next(link);
      const bool is_silent = now - std::min(link->delivered_at, link->received_at.load()) > kLinkSilence;
      if (std::exchange(link->is_broken, is_silent) || !is_silent) continue;
      spdlog::error("the node at {} is a member, but cannot be reached: {}", link->url, link->failure);
      broken.push_back(node);
    }
  }
  for (const NodeId node : broken) handlers_.on_lost(node, UINT64_MAX);
}

bool Links::has_unsent() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(links_, [](const auto& entry) { return entry.second->waiting() > 0; });
}

void Links::stop() {
  update(0, {});
  transport_.reset();
}

}  // namespace respool
