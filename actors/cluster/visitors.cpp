#include "actors/cluster/visitors.h"

#include "actors/cluster/letter_codec.h"

namespace respool {

/// It sends a window of moments, and then waits until its reader has room for another.
class Visitors::StandIn final : public Follower {
 public:
  StandIn(Interest interest, Visitors& visitors, Visit visit)
      : Follower(std::move(interest)), visitors_(visitors), visit_(std::move(visit)) {}

  void give_room() {
    sent_bytes_ = 0;
    std::unique_lock lock(resume_mutex_);
    const std::function<void()> resume = std::exchange(resume_, nullptr);
    lock.unlock();
    if (resume) resume();
  }

  void end_with(Saying saying, std::string_view bytes = {}) const {
    visitors_.links_.send(visit_.first, encode(Frame{saying, visit_.second, bytes}));
    visitors_.let_go(visit_);
  }

 private:
  bool say(Saying saying, std::string_view bytes = {}) const {
    return visitors_.links_.send(visit_.first, encode(Frame{saying, visit_.second, bytes, after()}))
        .has_value();
  }

  void on_open(const RunId& run) override {
    const std::scoped_lock lock(visitors_.mutex_);
    if (say(Saying::opened, run.text))
      visitors_.stand_ins_[visit_] = std::static_pointer_cast<StandIn>(shared_from_this());
  }

  void on_moment(const StreamMoment& moment) override {
    const std::string bytes = encode_moment(moment, scene_);
    sent_bytes_ += bytes.size();
    say(Saying::moment, bytes);
  }

  void on_caught_up() override { say(Saying::caught_up); }
  void on_close(const std::optional<Error>& error) override { end_with(Saying::closed, encode(error)); }

  bool has_room(const std::function<void()>& then) override {
    if (sent_bytes_ < kStreamWindowBytes) return true;
    const std::scoped_lock lock(resume_mutex_);
    resume_ = then;
    say(Saying::wants_room);
    return false;
  }

  Visitors& visitors_;
  const Visit visit_;
  std::shared_ptr<const Scene> scene_;
  std::atomic<std::size_t> sent_bytes_ = 0;
  std::mutex resume_mutex_;
  std::function<void()> resume_;
};

LetterPtr Visitors::unpack(NodeId from, const Frame& frame) {
  const auto say = [&links = links_, from, call = frame.call](Saying saying, std::string_view bytes) {
    links.send(from, encode(Frame{saying, call, bytes}));
  };
  auto [letter, interest, awaits_acceptance] =
      decode_letter(frame.bytes, std::bind_front(say, Saying::reply));
  letter->send_back = std::bind_front(say, Saying::sent_back, "");
  if (interest)
    *follower_in(*letter) = std::make_shared<StandIn>(std::move(*interest), *this, Visit{from, frame.call});
  if (awaits_acceptance) {
    std::get<Asked<StartRun>>(letter->content).command.listener.on_accepted = [say](const RunId& run) {
      say(Saying::accepted, run.text);
    };
  }
  return std::move(letter);
}

void Visitors::take(NodeId from, const Frame& frame) {
  const Visit visit{from, frame.call};
  if (frame.saying == Saying::is_gone) {
    let_go(visit);
    return;
  }
  std::unique_lock lock(mutex_);
  const auto found = stand_ins_.find(visit);
  const std::shared_ptr<StandIn> stand_in = found == stand_ins_.end() ? nullptr : found->second;
  lock.unlock();
  if (stand_in) stand_in->give_room();
}

std::shared_ptr<Visitors::StandIn> Visitors::let_go(const Visit& visit) {
  const std::scoped_lock lock(mutex_);
  const auto entry = stand_ins_.extract(visit);
  return entry ? entry.mapped() : nullptr;
}

/// If the link comes back, their readers must learn that they have to join again.
void Visitors::lose(NodeId node) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(stand_ins_, [&](const auto& entry) {
    const auto& [from, call] = entry.first;
    if (from == node) links_.send(node, encode(Frame{Saying::moved, call}));
    return from == node;
  });
}

bool Visitors::send_home(Letter& letter) {
  const auto* follow = std::get_if<Asked<Follow>>(&letter.content);
  const auto* stand_in = follow ? dynamic_cast<const StandIn*>(follow->command.follower.get()) : nullptr;
  if (!stand_in) return false;
  stand_in->end_with(Saying::moved);
  follow->reply({});
  return true;
}

}  // namespace respool
