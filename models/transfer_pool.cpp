#include "models/transfer_pool.h"

#include <algorithm>

#include <sys/epoll.h>

namespace respool {
namespace {

// libcurl walks all of a multi handle's connections to a host whenever a transfer starts or ends, which is
// quadratic in the calls that wait at once. Small groups, each with its own handle, keep it linear.
constexpr long kTransfersPerGroup = 128;

// libcurl closes old connections only when a transfer starts, so a burst's would stay open for ever.
constexpr std::chrono::seconds kIdleGroupLife{60};

}  // namespace

class TransferPool::Group {
 public:
  explicit Group(EventLoop& loop) : loop_(loop), curl_timer_(loop), idle_timer_(loop) {}

  bool has_room() const { return size_ < kTransfersPerGroup; }

  void add(Transfer& transfer) {
    if (!multi_) open();
    idle_timer_.stop();
    ++size_;
    curl_multi_add_handle(multi_.get(), transfer.handle_);
  }

  void remove(Transfer& transfer) {
    curl_multi_remove_handle(multi_.get(), transfer.handle_);
    if (--size_ == 0) idle_timer_.set(EventLoop::Clock::now() + kIdleGroupLife, [this] { multi_.reset(); });
  }

 private:
  void open() {
    multi_.reset(curl_multi_init());
    curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETFUNCTION, on_socket_change);
    curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_.get(), CURLMOPT_TIMERFUNCTION, on_timer_change);
    curl_multi_setopt(multi_.get(), CURLMOPT_TIMERDATA, this);
    curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, kTransfersPerGroup);
  }

  static int on_socket_change(CURL* /*handle*/, curl_socket_t socket, int wanted, void* self, void* /*own*/) {
    auto* group = static_cast<Group*>(self);
    if (wanted == CURL_POLL_REMOVE) {
      group->loop_.unwatch(socket);
      return 0;
    }
    std::uint32_t events = 0;
    if ((wanted & CURL_POLL_IN) != 0) events |= EPOLLIN;
    if ((wanted & CURL_POLL_OUT) != 0) events |= EPOLLOUT;
    // Reporting a failure would abort the whole group. Unwatched, this one transfer times out.
    std::ignore = group->loop_.watch(socket, events, [group, socket](std::uint32_t ready) {
      // libcurl learns the reason for an error or a hang-up by reading.
      const int readable = (ready & ~EPOLLOUT) != 0 ? CURL_CSELECT_IN : 0;
      const int writable = (ready & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : 0;
      group->advance(socket, readable | writable);
    });
    return 0;
  }

  static int on_timer_change(CURLM* /*multi*/, long wait_ms, void* self) {
    auto* group = static_cast<Group*>(self);
    group->curl_timer_.stop();
    if (wait_ms < 0) return 0;
    group->curl_timer_.set(EventLoop::Clock::now() + std::chrono::milliseconds(wait_ms),
                           [group] { group->advance(CURL_SOCKET_TIMEOUT, 0); });
    return 0;
  }

  void advance(curl_socket_t socket, int readiness) {
    int count = 0;
    curl_multi_socket_action(multi_.get(), socket, readiness, &count);
    while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &count)) {
      Transfer* transfer = nullptr;
      curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
      const auto done = std::move(transfer->done_);
      done(message->data.result);
    }
  }

  EventLoop& loop_;
  EventLoop::Timer curl_timer_;
  EventLoop::Timer idle_timer_;
  long size_ = 0;
  // Last, because closing it calls back into the members above.
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{nullptr, curl_multi_cleanup};
};

TransferPool::TransferPool(EventLoop& loop) : loop_(loop) {
  curl_global_init(CURL_GLOBAL_DEFAULT);
  shared_ = curl_share_init();
  curl_share_setopt(shared_, CURLSHOPT_SHARE, CURL_LOCK_DATA_DNS);
  curl_share_setopt(shared_, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION);
}

TransferPool::~TransferPool() {
  groups_.clear();
  curl_share_cleanup(shared_);
  curl_global_cleanup();
}

TransferPool::Group& TransferPool::group_with_room() {
  const auto found = std::ranges::find_if(groups_, &Group::has_room);
  return found != groups_.end() ? **found : *groups_.emplace_back(std::make_unique<Group>(loop_));
}

TransferPool::Transfer::Transfer(TransferPool& pool) : pool_(pool), handle_(curl_easy_init()) {
  curl_easy_setopt(handle_, CURLOPT_PRIVATE, this);
  curl_easy_setopt(handle_, CURLOPT_SHARE, pool.shared_);
}

TransferPool::Transfer::~Transfer() {
  if (group_ != nullptr) group_->remove(*this);
  curl_easy_cleanup(handle_);
}

void TransferPool::Transfer::start(std::function<void(CURLcode)> done) {
  done_ = std::move(done);
  group_ = &pool_.group_with_room();
  group_->add(*this);
}

}  // namespace respool
