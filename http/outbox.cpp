#include "http/outbox.h"

#include <utility>

#include "events/limits.h"
#include "http/guarded_call.h"

namespace respool::http {

void Doorbell::ring(std::shared_ptr<Outbox> outbox) {
  const std::lock_guard lock(mutex_);
  if (!wake_) return;
  waiting_.push_back(std::move(outbox));
  if (waiting_.size() == 1) wake_();  // under the lock, so that the server cannot be destroyed meanwhile
}

void Doorbell::answer() {
  std::vector<std::shared_ptr<Outbox>> outboxes;
  {
    const std::lock_guard lock(mutex_);
    outboxes.swap(waiting_);
    waiting_.reserve(outboxes.size());
  }
  for (const auto& outbox : outboxes) outbox->deliver();
}

void Doorbell::disconnect() {
  const std::lock_guard lock(mutex_);
  wake_ = nullptr;
}

/// Once complete it never touches the outbox's state again, for that then belongs to the next request.
class Outbox::Answer final : public Responder {
 public:
  Answer(std::shared_ptr<Outbox> outbox, Fields headers)
      : outbox_(std::move(outbox)), headers_(std::move(headers)) {}
  ~Answer() override { abandon(); }

  void respond(Response response) override {
    std::unique_lock lock(outbox_->mutex_);
    if (is_complete_ || outbox_->is_streaming_) return;
    response.headers.insert(response.headers.end(), headers_.begin(), headers_.end());
    append_response(outbox_->bytes_, response, outbox_->framing_);
    outbox_->status_.is_turned_away = response.status == 429;
    complete(lock);
  }

  void begin_events(Fields headers) override {
    std::unique_lock lock(outbox_->mutex_);
    if (is_complete_ || outbox_->is_streaming_) return;
    Framing& framing = outbox_->framing_;
    // After HEAD the client sees a whole answer, and its next request would wait for the stream to end.
    if (!framing.is_http_1_1 || framing.head_only) framing.keep_alive = false;
    outbox_->status_.ends_by_closing = !framing.keep_alive;
    outbox_->is_streaming_ = true;
    headers.insert(headers.end(), headers_.begin(), headers_.end());
    append_stream_head(outbox_->bytes_, headers, framing);
    outbox_->announce(lock);
  }

  void begin_socket(std::function<void(std::string_view)> on_message) override {
    std::unique_lock lock(outbox_->mutex_);
    if (is_complete_ || outbox_->is_streaming_ || outbox_->is_closed_) return;
    outbox_->is_streaming_ = outbox_->is_socket_ = true;
    outbox_->on_message_.swap(on_message);
    outbox_->announce(lock);
  }

  void send_event(std::string_view name, std::string_view data, std::string_view id) override {
    std::unique_lock lock(outbox_->mutex_);
    if (is_complete_ || !outbox_->is_streaming_ || outbox_->is_closed_) return;
    outbox_->is_socket_ ? append_socket_message(outbox_->bytes_, data)
                        : append_event(outbox_->bytes_, name, data, id, outbox_->framing_);
    outbox_->announce(lock);
  }

  bool has_room(const std::function<void()>& then) override {
    const std::lock_guard lock(outbox_->mutex_);
    if (is_complete_ || outbox_->is_closed_) return false;
    if (outbox_->bytes_.size() < kStreamWindowBytes) return true;
    outbox_->waiting_for_room_.push_back(then);
    return false;
  }

  void pause_events(std::chrono::milliseconds pause) override {
    std::unique_lock lock(outbox_->mutex_);
    if (is_complete_ || !outbox_->is_streaming_ || std::exchange(outbox_->is_paused_, true)) return;
    outbox_->untimed_pause_ = pause;
    outbox_->announce(lock);
  }

  void end_events() override {
    std::unique_lock lock(outbox_->mutex_);
    if (is_complete_ || !outbox_->is_streaming_) return;
    if (!outbox_->is_socket_) append_stream_end(outbox_->bytes_, outbox_->framing_);
    complete(lock);
  }

  void on_disconnect(std::function<void()> gone) override {
    std::unique_lock lock(outbox_->mutex_);
    if (is_complete_ || (outbox_->is_closed_ && !outbox_->client_left_)) return;
    outbox_->gone_.swap(gone);
    if (outbox_->client_left_) outbox_->announce(lock);
  }

  void abandon() {
    end_events();
    if (!is_complete_) respond(error_response(500, {Code::internal, "the server failed to answer"}));
  }

 private:
  void complete(std::unique_lock<std::mutex>& lock) {
    is_complete_ = true;
    outbox_->is_streaming_ = false;
    outbox_->status_.is_answered = true;
    // Destroyed after the unlock, since what it captured may be the last owner of this answer.
    const auto gone = std::exchange(outbox_->gone_, nullptr);
    outbox_->announce(lock);
  }

  const std::shared_ptr<Outbox> outbox_;
  const Fields headers_;
  std::atomic<bool> is_complete_ = false;
};

Outbox::Outbox(std::shared_ptr<Doorbell> doorbell, std::function<void()> on_news)
    : doorbell_(std::move(doorbell)), on_news_(std::move(on_news)) {}

ResponderPtr Outbox::begin(Framing framing, Fields headers) {
  const std::lock_guard lock(mutex_);
  framing_ = framing;
  status_ = {};
  return std::make_shared<Answer>(shared_from_this(), std::move(headers));
}

void Outbox::abandon(Responder& responder) { static_cast<Answer&>(responder).abandon(); }

void Outbox::add_interim(std::string_view bytes) {
  std::unique_lock lock(mutex_);
  bytes_ += bytes;
  announce(lock);
}

void Outbox::add_heartbeat() {
  std::unique_lock lock(mutex_);
  if (!is_streaming_ || is_socket_) return;
  append_heartbeat(bytes_, framing_);
  announce(lock);
}

bool Outbox::is_streaming() {
  const std::lock_guard lock(mutex_);
  return is_streaming_;
}

Outbox::Status Outbox::take(std::string& spare) {
  std::unique_lock lock(mutex_);
  if (is_paused_) return {};
  bytes_.swap(spare);
  const Status status = status_;
  const auto waiting = std::exchange(waiting_for_room_, {});
  lock.unlock();
  for (const auto& wake : waiting) call_guarded(wake);
  return status;
}

std::function<void(std::string_view)> Outbox::take_socket_handler() {
  const std::lock_guard lock(mutex_);
  return std::exchange(on_message_, nullptr);
}

std::chrono::milliseconds Outbox::take_pause() { return untimed_pause_.exchange({}); }

void Outbox::end_pause() {
  std::unique_lock lock(mutex_);
  is_paused_ = false;
  announce(lock);
}

void Outbox::close(bool client_left) {
  const auto unused_handler = take_socket_handler();  // both are destroyed after the unlock
  std::function<void()> unheard;
  std::unique_lock lock(mutex_);
  if (is_closed_) return;
  is_closed_ = true;
  client_left_ = client_left;
  std::string().swap(bytes_);
  if (!client_left) unheard.swap(gone_);
  if (gone_) announce(lock);
}

void Outbox::deliver() {
  std::function<void()> gone;
  {
    const std::lock_guard lock(mutex_);
    is_announced_ = false;
    if (client_left_) gone.swap(gone_);
  }
  if (gone) call_guarded(gone);
  if (!is_closed_) on_news_();  // only this thread sets it
}

void Outbox::announce(std::unique_lock<std::mutex>& lock) {
  const bool was_announced = std::exchange(is_announced_, true);
  lock.unlock();
  if (!was_announced) doorbell_->ring(shared_from_this());
}

}  // namespace respool::http
