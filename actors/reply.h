#pragma once

#include <future>
#include <memory>
#include <utility>

#include "events/error.h"

namespace respool {

/// The way back to whoever sent a command. They are answered exactly once: if the last copy is destroyed
/// unanswered, they get an error. Until then it also holds their place in the gateway's count.
template <class T>
class Reply {
 public:
  explicit Reply(Callback<T> done) : pending_(std::make_shared<Pending>(std::move(done))) {}

  void operator()(Result<T> result) const { pending_->answer(std::move(result)); }
  void hold(std::shared_ptr<void> ticket) const { pending_->ticket = std::move(ticket); }

 private:
  struct Pending {
    explicit Pending(Callback<T> done) : done(std::move(done)) {}
    Pending(const Pending&) = delete;
    Pending& operator=(const Pending&) = delete;

    ~Pending() {
      if (done)
        done(fail(Code::unavailable,
                  "the server stopped before it could answer; the request may have taken effect"));
    }

    void answer(Result<T> result) {
      if (done) std::exchange(done, nullptr)(std::move(result));
    }

    Callback<T> done;
    std::shared_ptr<void> ticket;
  };

  std::shared_ptr<Pending> pending_;
};

/// Calls `start` with a callback, and blocks until that is called.
template <class T, class Start>
Result<T> wait_for(Start start) {
  const auto reply = std::make_shared<std::promise<Result<T>>>();
  start(Callback<T>([reply](Result<T> result) { reply->set_value(std::move(result)); }));
  return reply->get_future().get();
}

}  // namespace respool
