#include "load/generator.h"

#include <algorithm>
#include <chrono>
#include <deque>

#include <fmt/core.h>

#include "events/ids.h"
#include "events/json_writer.h"
#include "load/ack_log.h"
#include "load/audit.h"

namespace respool::load {
namespace {

using Clock = std::chrono::steady_clock;

/// What the players share. They all run on one OS thread.
struct Stage {
  const Workload& workload;
  const LoadOptions& options;
  Stamp ids = Stamp::fresh();
  const std::string user_prefix = "load-" + ids.uuid().substr(0, 8);
  std::size_t next_user = 0;
  std::vector<PlayedThread> threads;
  std::vector<double> latencies;
  AckLog acks;
  Report report;
};

std::string describe_failure(const Json& failure) {
  return fmt::format("{}: {}", text_member(failure, "error"), text_member(failure, "message"));
}

/// Plays one user after another on one connection.
class Player {
 public:
  Player(Stage& stage, std::unique_ptr<http::Session> session)
      : stage_(stage), session_(std::move(session)) {}

  void play_next_user() {
    if (stage_.next_user == stage_.workload.turns.size()) return;
    user_ = stage_.next_user++;
    turn_ = 0;
    body_start_ = start_of_body();
    play_turn();
  }

 private:
  void play_turn() {
    if (stage_.options.stop && *stage_.options.stop) return;
    if (turn_ == stage_.workload.turns[user_]) return play_next_user();
    if (turn_ % stage_.options.turns_per_thread == 0) start_thread();

    text_ = stage_.workload.text(user_, turn_++);
    http::Call call{"POST", target_, body_start_};
    append_quoted(call.body, text_);
    call.body += "}]}}";
    stream_failure_.clear();
    has_event_ = false;
    if (is_streamed()) call.on_event = [this](const SseEvent& event) { note(event); };
    sent_at_ = Clock::now();
    session_->send(std::move(call),
                   [this](const Result<http::Response>& response) { finish_turn(response); });
  }

  // Random ids, as real clients have: ordered ones would flatter the server's indexes.
  void start_thread() {
    thread_ = stage_.threads.size();
    const auto& thread = stage_.threads.emplace_back(PlayedThread{stage_.ids.uuid(), user_, turn_});
    target_ = fmt::format("/threads/{}/runs/{}", thread.id, is_streamed() ? "stream" : "wait");
  }

  /// A request's body up to the text of its message.
  std::string start_of_body() const {
    JsonWriter body;
    body.begin_object().key("assistant_id").text(stage_.options.graph).key("if_not_exists").text("create");
    if (is_streamed()) body.key("stream_mode").text(stage_.options.stream_mode);
    body.key("config").begin_object().key("configurable").begin_object();
    body.key("user_id").text(fmt::format("{}-{}", stage_.user_prefix, user_)).end_object().end_object();
    body.key("input").begin_object().key("messages").begin_array();
    return body.begin_object().key("role").text("user").key("content").take();
  }

  void note(const SseEvent& event) {
    has_event_ = true;
    if (event.type == "error") stream_failure_ = describe_failure(parse_json(event.data).value_or(Json()));
  }

  /// Empty for an acknowledged turn. Only failures are parsed, to leave the cores to the server.
  std::string failure_of(const Result<http::Response>& response) const {
    if (!response) return response.error().message;
    if (response->status != 200) return http::error_of(*response).message;
    if (is_streamed()) return has_event_ ? stream_failure_ : "the answer held no event";

    constexpr std::size_t kFirstKeyBytes = 16;
    const std::string_view body = response->body;
    const std::size_t start = body.find_first_not_of(" \r\n");
    if (start == std::string_view::npos || body[start] != '{') return "the answer is not a JSON object";
    if (body.substr(start, kFirstKeyBytes).find(R"("__error__")") == std::string_view::npos) return {};
    return describe_failure(member(parse_json(body).value_or(Json()), "__error__"));
  }

  void finish_turn(const Result<http::Response>& response) {
    const double milliseconds = std::chrono::duration<double, std::milli>(Clock::now() - sent_at_).count();
    const std::string failure = failure_of(response);
    PlayedThread& thread = stage_.threads[thread_];
    thread.acknowledged.push_back(failure.empty());
    if (failure.empty()) {
      stage_.latencies.push_back(milliseconds);
      stage_.acks.add(thread.id, thread.acknowledged.size(), text_, milliseconds);
    } else {
      stage_.report.add_error(failure);
    }
    if (response) play_turn();
  }

  bool is_streamed() const { return !stage_.options.stream_mode.empty(); }

  Stage& stage_;
  const std::unique_ptr<http::Session> session_;
  std::size_t user_ = 0;
  std::size_t turn_ = 0;
  std::size_t thread_ = 0;
  std::string target_;
  std::string body_start_;

  // The turn in flight
  std::string text_;
  Clock::time_point sent_at_;
  bool has_event_ = false;
  std::string stream_failure_;
};

void play(http::Client& client, Stage& stage) {
  std::deque<Player> players;
  const auto start = Clock::now();
  while (players.size() < std::min(stage.options.concurrency, stage.workload.turns.size())) {
    players.emplace_back(stage, client.session()).play_next_user();
  }
  client.run();
  stage.report.seconds = std::chrono::duration<double>(Clock::now() - start).count();
  stage.report.users = stage.next_user;
  stage.report.threads = stage.threads.size();
  stage.report.set_latencies(std::move(stage.latencies));
}

}  // namespace

Result<Report> run_load(http::Client& client, const Workload& workload, const LoadOptions& options) {
  Stage stage{workload, options};
  if (options.acks) RESPOOL_CHECK(stage.acks.open(*options.acks));
  play(client, stage);
  RESPOOL_CHECK(stage.acks.finish());
  audit(client, workload, stage.threads, stage.report);
  return stage.report;
}

}  // namespace respool::load
