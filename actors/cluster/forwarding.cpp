#include "actors/cluster/forwarding.h"

#include "actors/cluster/letter_codec.h"
#include "actors/streams/thread_streams.h"

namespace respool {
namespace {

// Long enough for a lease to run out and the shard to be taken.
constexpr auto kLongestHold = std::chrono::seconds(15);

Error owner_unreachable() {
  return {Code::unavailable, "the node that has this data cannot be reached; try again shortly"};
}

template <class Command>
concept OnlyLooks = std::is_same_v<Command, ReadRecords> || std::is_same_v<Command, JoinRun> ||
                    requires(const Thread& thread, const Command& query, const Setting& setting) {
                      look_up(thread, query, setting);
                    };

bool is_safe_to_repeat(const Letter& letter) {
  if (const auto* follow = std::get_if<Asked<Follow>>(&letter.content))
    return follow->command.follower != nullptr;
  return std::visit([]<class Command>(const Asked<Command>& /*asked*/) { return OnlyLooks<Command>; },
                    letter.content);
}

}  // namespace

void Forwarding::forward(const LetterPtr& letter, NodeId owner) {
  if (!links_.reaches(owner)) return hold(letter);
  const std::string bytes = encode_letter(*letter);
  {
    const std::scoped_lock lock(mutex_);
    const std::uint64_t call = ++last_call_;
    if (const auto place = links_.send(owner, encode(Frame{Saying::letter, call, bytes}))) {
      calls_[call] = {owner, *place, letter->to, letter};
      return;
    }
  }
  hold(letter);
}

/// A follower that joins again holds its own lock, which refusing it here would take.
void Forwarding::hold(const LetterPtr& letter) {
  std::unique_lock lock(mutex_);
  if (may_hold(*letter) || std::holds_alternative<Asked<Follow>>(letter->content))
    return held_.push_back(letter);
  lock.unlock();
  letter->refuse(owner_unreachable());
}

bool Forwarding::may_hold(const Letter& letter) const {
  return !is_stopped_ && std::chrono::steady_clock::now() - letter.sent_at < kLongestHold;
}

void Forwarding::retry_held() {
  std::unique_lock lock(mutex_);
  std::vector<LetterPtr> held = std::exchange(held_, {});
  lock.unlock();
  for (const LetterPtr& letter : held)
    may_hold(*letter) ? gateway_.route(letter) : letter->refuse(owner_unreachable());
}

void Forwarding::take(NodeId from, const Frame& frame) {
  std::unique_lock lock(mutex_);
  const auto found = calls_.find(frame.call);
  if (found == calls_.end()) {
    if (frame.saying == Saying::opened || frame.saying == Saying::wants_room)
      links_.send(from, encode(Frame{Saying::is_gone, frame.call}));
  } else if (frame.saying < Saying::opened) {
    take_for_letter(std::move(lock), found->second, frame);
  } else {
    take_for_follower(std::move(lock), found->second, frame);
  }
}

void Forwarding::take_for_letter(std::unique_lock<std::mutex> lock, Call& call, const Frame& frame) {
  const LetterPtr letter = frame.saying == Saying::accepted ? call.letter : std::move(call.letter);
  if (!call.letter && !call.is_followed) calls_.erase(frame.call);
  lock.unlock();
  if (!letter) return;
  if (frame.saying == Saying::sent_back) hold(letter);
  if (frame.saying == Saying::reply) answer_letter(*letter, frame.bytes);
  if (frame.saying == Saying::accepted)
    std::get<Asked<StartRun>>(letter->content).command.listener.on_accepted(RunId{std::string(frame.bytes)});
}

void Forwarding::take_for_follower(std::unique_lock<std::mutex> lock, Call& call, const Frame& frame) {
  // The letter keeps it alive until it is open, and its connection from then on.
  FollowerPtr follower = call.letter ? std::move(*follower_in(*call.letter)) : nullptr;
  if (follower) call.follower = follower;
  follower = call.follower.lock();
  call.is_followed = frame.saying != Saying::moved && frame.saying != Saying::closed;
  const NodeId owner = call.owner;
  const StreamKey stream = frame.saying == Saying::opened ? call.stream : StreamKey();
  const StreamMoment moment =
      frame.saying == Saying::moment ? decode_moment(frame.bytes, call.scene) : StreamMoment();
  if (!call.letter && !call.is_followed) calls_.erase(frame.call);
  lock.unlock();
  if (!follower) return;
  switch (frame.saying) {
    case Saying::opened: {
      const RunId run{std::string(frame.bytes)};
      return follower->relay_open(
          {.run = run, .after = frame.after, .rejoin = rejoining(gateway_, stream, run)});
    }
    case Saying::moment: return follower->relay_moment(moment, frame.after);
    case Saying::caught_up: return follower->relay_caught_up();
    case Saying::wants_room:
      return follower->relay_when_room([this, owner, number = frame.call] {
        links_.send(owner, encode(Frame{Saying::has_room, number}));
      });
    case Saying::moved: return follower->move_on();
    default: return follower->finish(decode<std::optional<Error>>(frame.bytes));
  }
}

void Forwarding::lose(NodeId node, std::uint64_t unsent) {
  std::vector<Call> lost;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [number, call] : calls_) {
      if (call.owner == node) lost.push_back(call);
    }
    std::erase_if(calls_, [&](const auto& entry) { return entry.second.owner == node; });
  }
  std::ranges::sort(lost, {}, &Call::place);
  for (const Call& call : lost) {
    if (const FollowerPtr follower = call.follower.lock(); follower && call.is_followed) follower->move_on();
    if (!call.letter) continue;
    if (call.place >= unsent || is_safe_to_repeat(*call.letter)) {
      if (std::holds_alternative<Asked<JoinRun>>(call.letter->content))
        call.letter->sent_at = std::chrono::steady_clock::now();
      hold(call.letter);
    } else {
      call.letter->refuse(
          {Code::unavailable, "the node that had this data has gone; the request may have taken effect"});
    }
  }
}

void Forwarding::forget_the_gone() {
  const std::scoped_lock lock(mutex_);
  for (auto& [number, call] : calls_) {
    if (!call.is_followed || !call.follower.expired()) continue;
    links_.send(call.owner, encode(Frame{Saying::is_gone, number}));
    call.is_followed = false;
  }
  std::erase_if(calls_, [](const auto& entry) { return !entry.second.letter && !entry.second.is_followed; });
}

void Forwarding::stop() {
  std::unique_lock lock(mutex_);
  is_stopped_ = true;
  const std::vector<LetterPtr> held = std::exchange(held_, {});
  lock.unlock();
  for (const LetterPtr& letter : held)
    letter->refuse({Code::unavailable, "the server is stopping; try again shortly"});
}

}  // namespace respool
