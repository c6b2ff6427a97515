#include "http/connection.h"

#include <utility>

#include "http/cors.h"
#include "http/guarded_call.h"

namespace respool::http {
namespace {

constexpr std::size_t kUncountedBodyBytes = 16384;  // so that large uploads cannot shut out ordinary requests

Response too_slow() { return error_response(408, {Code::timed_out, "the request took too long to arrive"}); }

Response come_back(int status, const Error& error) {
  Response response = error_response(status, error);
  response.headers.emplace_back("retry-after", "1");
  return response;
}

}  // namespace

Connection::Connection(Socket socket, ServerState& server, std::shared_ptr<Doorbell> doorbell)
    : Link(std::move(socket)),
      server_(server),
      outbox_(std::make_shared<Outbox>(std::move(doorbell), [this] { flush(); })) {}

Connection::~Connection() { outbox_->close(false); }

void Connection::on_input(std::string_view& input) {
  if (phase_ == Phase::idle || phase_ == Phase::head) read_head(input);
  if (phase_ == Phase::body) read_body(input);
  // A client may read its refusal only after it has sent everything.
  if (phase_ >= Phase::answering && !framing_.keep_alive) input = {};
}

void Connection::read_head(std::string_view& input) {
  const auto has_head = parser_.read_head(input);
  if (!has_head) return refuse_unreadable(has_head.error(), 431);
  if (!*has_head) {
    if (phase_ == Phase::idle && !input.empty()) enter(Phase::head);
    return;
  }

  Incoming& message = parser_.message();
  framing_ = {message.keep_alive, message.is_http_1_1, message.method == "HEAD"};
  request_ = {.method = framing_.head_only ? "GET" : message.method, .headers = std::move(message.headers)};
  is_read_ = request_.method == "GET";
  cors_headers_ = cors_headers(request_, options_.cors);
  awaits_continue_ =
      framing_.is_http_1_1 && equals_ignoring_case(find(request_.headers, "expect"), "100-continue");
  if (const auto decoded = decode_target(message.target, request_); !decoded) {
    return refuse(error_response(400, decoded.error()));
  }
  screen();
}

void Connection::screen() {
  if (server_.is_draining && !(options_.outlasts_drain && options_.outlasts_drain(request_))) {
    framing_.keep_alive = false;
    return refuse(come_back(503, {Code::unavailable, "the server is stopping; try again shortly"}));
  }
  if (auto answer = preflight_answer(request_, options_.cors)) return refuse(std::move(*answer));
  std::optional<Response> refusal;
  if (options_.screen && !call_guarded([&] { refusal = options_.screen(request_); })) {
    return Outbox::abandon(*begin_answer());
  }
  if (refusal) return refuse(std::move(*refusal));
  phase_ = Phase::body;
}

void Connection::read_body(std::string_view& input) {
  const auto has_body = parser_.read_body(input, options_.max_body_bytes);
  if (!has_body) return refuse_unreadable(has_body.error(), 413);
  if (const std::size_t bytes = parser_.message().body.size();
      bytes > kUncountedBodyBytes && !hold_body(bytes)) {
    hold_body(0);
    return refuse(come_back(
        429, {Code::overloaded, "the server has too many large requests in progress; try again shortly"}));
  }
  if (*has_body) return handle();
  if (std::exchange(awaits_continue_, false)) outbox_->add_interim(kContinue);
}

/// Returns whether the budget has room for that much.
bool Connection::hold_body(std::size_t bytes) {
  if (bytes == body_bytes_) return true;
  const std::size_t total = server_.body_bytes += bytes - std::exchange(body_bytes_, bytes);
  return total <= options_.body_budget_bytes || total == bytes;
}

void Connection::handle() {
  request_.body = std::move(parser_.message().body);
  handshake_ = asks_for_socket(request_) ? request_.headers : Fields();
  const ResponderPtr responder = begin_answer();
  if (!call_guarded([&] { options_.handle(std::move(request_), responder); })) Outbox::abandon(*responder);
}

void Connection::refuse(Response response) { begin_answer()->respond(std::move(response)); }

void Connection::refuse_unreadable(const Error& error, int status_if_too_large) {
  framing_.keep_alive = false;
  refuse(error_response(error.code == Code::too_large ? status_if_too_large : 400, error));
}

ResponderPtr Connection::begin_answer() {
  // The rest of an unread request could not be told from the start of the next.
  if (!parser_.is_complete()) framing_.keep_alive = false;
  enter(Phase::answering);
  return outbox_->begin(framing_, std::exchange(cors_headers_, {}));
}

void Connection::flush() {
  if (const auto pause = outbox_->take_pause(); pause.count() > 0) end_pause_after(pause);
  if (session_) return session_->flush();
  if (unwritten_bytes() > 0) return;
  if (auto on_message = handshake_.empty() ? nullptr : outbox_->take_socket_handler())
    return begin_socket(std::move(on_message));
  const Outbox::Status status = outbox_->take(spare_);
  if (!spare_.empty()) return write(spare_);
  if (phase_ != Phase::answering || !status.is_answered) return;
  if (status.ends_by_closing) framing_.keep_alive = false;
  if (status.is_turned_away) ++server_.turned_away;
  finish_answer();
}

void Connection::end_pause_after(std::chrono::milliseconds pause) {
  const auto timer = std::make_shared<Timer>(socket().get_executor(), pause);
  timer->async_wait([timer, outbox = outbox_](const ErrorCode&) { outbox->end_pause(); });
}

void Connection::begin_socket(std::function<void(std::string_view)> on_message) {
  stop_reading();
  hold_body(0);
  session_ =
      SocketSession::start({socket(), *outbox_, weak_from_this(), std::move(on_message), [this] { drop(); }},
                           std::exchange(handshake_, {}), options_.timeouts, options_.max_body_bytes);
}

void Connection::finish_answer() {
  parser_.reset();
  hold_body(0);
  if (!framing_.keep_alive) return linger();
  framing_ = {};
  enter(Phase::idle);
  offer_input();
}

// Closing a socket with unread input resets it, and the client then loses the answer too.
void Connection::linger() {
  ErrorCode ignored;
  socket().shutdown(Socket::shutdown_send, ignored);
  enter(Phase::lingering);
  offer_input();
}

void Connection::tick(Clock::time_point now) {
  const Timeouts& timeouts = options_.timeouts;
  const bool is_stalled = now - last_progress() > timeouts.stall;

  switch (phase_) {
    case Phase::idle:
      if (now - since_ > timeouts.idle) drop();
      break;
    case Phase::head:
      if (now - since_ > timeouts.stall) refuse(too_slow());
      break;
    case Phase::body:
      if (is_stalled) refuse(too_slow());
      break;
    case Phase::answering:
      if (is_stalled && unwritten_bytes() > 0) return drop();
      if (now - since_ < timeouts.heartbeat) break;
      since_ = now;
      outbox_->add_heartbeat();
      break;
    case Phase::lingering:
      if (now - since_ > timeouts.linger) drop();
      break;
  }
}

bool Connection::is_busy(bool counts_reads) const {
  if (phase_ != Phase::answering) return phase_ == Phase::body;
  return unwritten_bytes() > 0 || (!outbox_->is_streaming() && (counts_reads || !is_read_));
}

void Connection::enter(Phase phase) {
  phase_ = phase;
  since_ = last_progress();  // every phase starts with a read or a write, so this spares a look at the clock
}

void Connection::on_lost(const ErrorCode&) { drop(); }

void Connection::drop() {
  close();
  hold_body(0);
  outbox_->close(true);
}

void Connection::stop() {
  close();
  outbox_->close(false);
}

}  // namespace respool::http
