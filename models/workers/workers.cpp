#include "models/workers/workers.h"

#include <utility>

namespace respool {
namespace {

constexpr int kTriesOfPlainCall = 3;

/// A call that only answers. Whoever made it hears exactly once, also if the workers stop first.
struct PlainCall {
  PlainCall(std::string method, std::string body, Callback<std::string> done)
      : method(std::move(method)), body(std::move(body)), done(std::move(done)) {}
  PlainCall(const PlainCall&) = delete;
  PlainCall& operator=(const PlainCall&) = delete;

  ~PlainCall() {
    if (done) done(fail(Code::unavailable, "no Python worker could answer; try again shortly"));
  }

  std::string method;
  std::string body;
  Callback<std::string> done;
  int tries = 0;
};

void try_plain_call(Workers& workers, const std::shared_ptr<PlainCall>& call) {
  if (call->tries++ == kTriesOfPlainCall) return;
  workers.submit({.method = call->method, .body = call->body, .on_news = [&workers, call](WorkerNews news) {
                    if (!news.outcome) return;
                    Result<std::string>& outcome = *news.outcome;
                    if (!outcome && outcome.error().code == Code::worker_lost)
                      return try_plain_call(workers, call);
                    std::exchange(call->done, nullptr)(std::move(outcome));
                  }});
}

}  // namespace

void Workers::call_text(std::string method, std::string body, Callback<std::string> done) {
  try_plain_call(*this, std::make_shared<PlainCall>(std::move(method), std::move(body), std::move(done)));
}

void Workers::call(std::string method, const Json& body, Callback<Json> done) {
  call_text(std::move(method), to_text(body),
            [done = std::move(done)](const Result<std::string>& text) { done(text.and_then(parse_json)); });
}

}  // namespace respool
