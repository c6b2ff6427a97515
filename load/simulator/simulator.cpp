#include "load/simulator/simulator.h"

#include <atomic>
#include <cmath>
#include <condition_variable>
#include <map>
#include <mutex>
#include <numbers>
#include <thread>

#include <boost/algorithm/string/join.hpp>

#include "events/json_writer.h"
#include "http/server.h"
#include "load/clock.h"
#include "load/simulator/embeddings.h"
#include "load/simulator/reply.h"

namespace respool::load {
namespace {

// Calls that fall due within one tick share a wake-up.
using Tick = std::chrono::milliseconds;

struct PendingCall {
  SimulatedReply reply;
  http::ResponderPtr responder;
  Clock::time_point first_token_at;
  std::size_t tokens_sent = 0;
};

http::Response refusal(int status, std::string_view message) {
  const char* type = status == 429   ? "rate_limit_error"
                     : status >= 500 ? "server_error"
                                     : "invalid_request_error";
  JsonWriter body;
  body.begin_object().key("error").begin_object().key("type").text(type);
  return {status, body.key("message").text(message).end_object().end_object().take()};
}

class PacedSimulator final : public Simulator {
 public:
  explicit PacedSimulator(SimulatorOptions options) : options_(std::move(options)) {}

  Result<> listen() {
    const auto handle = [this](const http::Request& request, http::ResponderPtr responder) {
      accept(request, std::move(responder));
    };
    RESPOOL_TRY(server,
                http::Server::start({.host = options_.host, .port = options_.port, .handle = handle}));
    server_ = std::move(server);
    return {};
  }

  std::string url() const override { return server_->url() + "/v1"; }
  std::size_t calls() const override { return chat_calls_; }

 private:
  void accept(const http::Request& request, http::ResponderPtr responder) {
    const std::string route = request.method + " /" + boost::join(request.path, "/");
    if (route == "POST /v1/chat/completions") return chat(request, std::move(responder));
    if (route == "POST /v1/embeddings") return responder->respond(embed(request));
    if (route == "GET /stats" || route == "GET /v1/stats") return responder->respond({.body = stats()});
    responder->respond(
        refusal(404, "the simulator serves POST /v1/chat/completions, POST /v1/embeddings and GET /stats"));
  }

  void chat(const http::Request& request, http::ResponderPtr responder) {
    const auto now = Clock::now();
    const std::size_t number = ++chat_calls_;
    if (is_to_fail(number)) {
      const int status = ++failed_calls_ % 2 == 0 ? 500 : 429;
      return responder->respond(refusal(status, "a simulated failure"));
    }
    auto reply = SimulatedReply::to(request.body, options_.replies, number);
    if (!reply) return responder->respond(refusal(400, reply.error().message));
    prompt_tokens_ += reply->prompt_tokens();
    completion_tokens_ += reply->tokens();
    advance({std::move(*reply), std::move(responder), now + options_.latency}, now);
  }

  /// Steps of the golden ratio spread the failures evenly, but in no rhythm that a client could fall into.
  bool is_to_fail(std::size_t number) const {
    return std::fmod(static_cast<double>(number) * std::numbers::phi, 1) < options_.error_rate;
  }

  http::Response embed(const http::Request& request) {
    ++embedding_calls_;
    auto body = simulated_embeddings(request.body);
    return body ? http::Response{.body = std::move(*body)} : refusal(400, body.error().message);
  }

  std::string stats() const {
    return to_text({{"chat_calls", chat_calls_.load()},
                    {"failed_calls", failed_calls_.load()},
                    {"prompt_tokens", prompt_tokens_.load()},
                    {"completion_tokens", completion_tokens_.load()},
                    {"embedding_calls", embedding_calls_.load()}});
  }

  Clock::time_point time_of_token(const PendingCall& call, std::size_t index) const {
    if (options_.tokens_per_second == 0) return call.first_token_at;
    const Clock::duration interval = Clock::duration(std::chrono::seconds(1)) / options_.tokens_per_second;
    return call.first_token_at + interval * static_cast<Clock::rep>(index);
  }

  /// Sends what is due, and puts the call by if more is to come.
  void advance(PendingCall call, Clock::time_point now) {
    const SimulatedReply& reply = call.reply;
    if (!reply.is_streamed()) {
      const auto due = time_of_token(call, reply.tokens() - 1);
      return due > now ? put_by(std::move(call), due) : call.responder->respond({.body = reply.whole()});
    }
    for (; call.tokens_sent < reply.tokens(); ++call.tokens_sent) {
      const auto due = time_of_token(call, call.tokens_sent);
      if (due > now) return put_by(std::move(call), due);
      if (call.tokens_sent == 0) call.responder->begin_events({});
      call.responder->send_event("", reply.chunk(call.tokens_sent));
    }
    for (const std::string& chunk : reply.closing_chunks()) call.responder->send_event("", chunk);
    call.responder->end_events();
  }

  void put_by(PendingCall call, Clock::time_point due) {
    const std::lock_guard lock(mutex_);
    const auto entry = waiting_.emplace(std::chrono::ceil<Tick>(due), std::move(call));
    if (entry == waiting_.begin()) changed_.notify_one();
  }

  void keep_time(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return !waiting_.empty(); }) && !stop.stop_requested()) {
      const auto due = waiting_.begin()->first;
      const auto now = Clock::now();
      if (due > now) {
        changed_.wait_until(lock, stop, due, [&] { return waiting_.begin()->first < due; });
        continue;
      }
      auto entry = waiting_.extract(waiting_.begin());
      lock.unlock();
      advance(std::move(entry.mapped()), now);
      lock.lock();
    }
  }

  const SimulatorOptions options_;
  std::atomic<std::size_t> chat_calls_ = 0;
  std::atomic<std::size_t> failed_calls_ = 0;
  std::atomic<std::size_t> prompt_tokens_ = 0;
  std::atomic<std::size_t> completion_tokens_ = 0;
  std::atomic<std::size_t> embedding_calls_ = 0;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::multimap<Clock::time_point, PendingCall> waiting_;
  std::jthread timer_{[this](const std::stop_token& stop) { keep_time(stop); }};
  std::unique_ptr<http::Server> server_;  // last, so that it stops first
};

}  // namespace

Result<std::unique_ptr<Simulator>> Simulator::start(SimulatorOptions options) {
  auto simulator = std::make_unique<PacedSimulator>(std::move(options));
  RESPOOL_CHECK(simulator->listen());
  return simulator;
}

}  // namespace respool::load
