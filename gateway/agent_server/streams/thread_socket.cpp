#include "gateway/agent_server/streams/thread_socket.h"

#include <atomic>
#include <mutex>

#include <fmt/format.h>

#include "gateway/agent_server/streams/commands.h"
#include "gateway/agent_server/streams/subscription.h"
#include "gateway/handlers/gate.h"

namespace respool {
namespace {

/// The connection owns it.
class ThreadSocket : public std::enable_shared_from_this<ThreadSocket> {
 public:
  explicit ThreadSocket(Exchange handshake) : handshake_(std::move(handshake)) {}

  void on_message(std::string_view text) {
    Result<Json> command = parse_json(text);
    const Callback<JsonText> done = reply_to(command ? member(*command, "id") : Json());
    const Result<> taken = command ? admit(std::move(*command), done) : fail(command.error());
    if (!taken) done(fail(taken.error()));
  }

 private:
  /// It answers once, however often it is called.
  Callback<JsonText> reply_to(Json id) const {
    ++*unanswered_;
    return [responder = handshake_.responder, id = std::move(id), unanswered = unanswered_,
            is_answered = std::make_shared<std::atomic<bool>>()](const Result<JsonText>& result) {
      if (is_answered->exchange(true)) return;
      --*unanswered;
      responder->send_event("", command_reply(id, result));
    };
  }

  /// Each command is a request of its own: its key may have been revoked, or its token have run out.
  Result<> admit(Json command, const Callback<JsonText>& done) {
    Exchange exchange = handshake_;
    exchange.body = std::move(command);
    const bool is_for_handlers = exchange.caller.clearance != nullptr;
    if (!is_for_handlers) RESPOOL_CHECK(exchange.access.identify(exchange.request));
    if (*unanswered_ > kMaxCommandsPerSocket ||
        exchange.access.pace(exchange.caller, member(exchange.body, "params")) > Duration(0))
      return fail(Code::overloaded, "too many commands have come too fast; try again shortly");
    if (!is_for_handlers) return take(exchange, done);
    const auto go_on = [socket = weak_from_this(), done](Exchange& passed) {
      const auto open = socket.lock();
      if (const auto taken = open ? open->take(passed, done) : Result<>(); !taken) done(fail(taken.error()));
    };
    pass_gate(std::move(exchange), *rule_of("POST", kCommandsPath), go_on,
              [done](const http::Response& refusal) { done(fail(http::error_of(refusal))); });
    return {};
  }

  Result<> take(Exchange& exchange, const Callback<JsonText>& done) {
    const std::scoped_lock lock(mutex_);
    const Json& params = member(exchange.body, "params");
    const std::string_view method = text_member(exchange.body, "method");
    if (method == "subscription.subscribe") return subscribe(exchange, params, done);
    if (method == "subscription.unsubscribe") {
      if (subscriptions_.erase(std::string(text_member(params, "subscription_id"))) == 0)
        return fail(Code::no_such_subscription, "this socket has no such subscription");
      done(JsonText("{}"));
      return {};
    }
    perform_command(std::move(exchange), done);
    return {};
  }

  /// The answer follows the replay. JavaScript's client stops reading at a run's end, which another of its
  /// subscriptions may have brought already.
  Result<> subscribe(const Exchange& exchange, const Json& params, const Callback<JsonText>& done) {
    RESPOOL_TRY(filter, ChannelFilter::read(params));
    if (subscriptions_.size() >= kMaxSubscriptionsPerSocket)
      return fail(Code::too_large,
                  fmt::format("a socket may have {} subscriptions", kMaxSubscriptionsPerSocket));
    // After a reconnection JavaScript's client holds the ids of two sockets at once, so none may come twice.
    const std::string id = Stamp::fresh().uuid();
    const auto subscription = std::make_shared<Subscription>(
        exchange, std::move(filter), [done, id] { done(to_text({{"subscription_id", id}})); });
    subscriptions_[id] = subscription;
    exchange.engine.send(exchange.thread(), Follow{subscription}, [done](const Result<>& followed) {
      if (!followed) done(fail(followed.error()));
    });
    return {};
  }

  Exchange handshake_;
  std::mutex mutex_;  // a command that has waited for the handlers comes on their thread
  std::map<std::string, FollowerPtr> subscriptions_;  // by id

  std::shared_ptr<std::atomic<std::size_t>> unanswered_ = std::make_shared<std::atomic<std::size_t>>();
};

}  // namespace

void open_thread_socket(Exchange exchange) {
  const http::ResponderPtr responder = exchange.responder;
  responder->begin_socket([socket = std::make_shared<ThreadSocket>(std::move(exchange))](
                              std::string_view text) { socket->on_message(text); });
}

}  // namespace respool
