#include "load/player.h"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "load/requests.h"

namespace respool::load {
namespace {

constexpr std::size_t kUsualTurnsPerThread = 10;
constexpr std::string_view kNoEvent = "the stream ended with no event of the run";

std::string describe_failure(const Json& failure) {
  return fmt::format("{}: {}", text_member(failure, "error"), text_member(failure, "message"));
}

/// Only failures are parsed, to leave the cores to the server.
std::string failure_in_output(std::string_view body) {
  constexpr std::size_t kFirstKeyBytes = 16;
  const std::size_t start = body.find_first_not_of(" \r\n");
  if (start == std::string_view::npos || body[start] != '{') return "the answer is not a JSON object";
  if (body.substr(start, kFirstKeyBytes).find(R"("__error__")") == std::string_view::npos) return {};
  return describe_failure(member(parse_json(body).value_or(Json()), "__error__"));
}

bool says_something(const Activity& activity) {
  if (activity.action != Action::request)
    return activity.action != Action::history && activity.action != Action::store_get;
  return activity.path.find("{{text}}") != std::string::npos ||
         activity.body.find("{{text}}") != std::string::npos;
}

}  // namespace

void Player::play(Clock::time_point intended) {
  activity_ = &choose_activity();
  text_ = says_something(*activity_) ? stage_.workload.text(user_.number, user_.turns) : "";
  thread_ = activity_->runs_graph() ? &thread_for_run() : nullptr;
  subject_ = choose_subject();
  ++user_.turns;

  http::Call call = call_for(*activity_, user_, subject_, text_);
  if (activity_->action == Action::stream) {
    stream_failure_ = kNoEvent;
    call.on_event = [this](const SseEvent& event) { note(event); };
  }
  if (!session_) session_ = stage_.client.session();
  timing_ = {.intended = intended, .sent = Clock::now()};
  session_->send(std::move(call), [this](const Result<http::Response>& response) { finish(response); });
}

/// A user who has written nothing yet writes first.
const Activity& Player::choose_activity() {
  const std::vector<Activity>& mix = stage_.scenario.mix;
  double lot = 0;
  for (const Activity& activity : mix) lot += activity.weight;
  lot *= stage_.draw();
  const Activity* chosen = &mix.front();
  for (const Activity& activity : mix) {
    if (lot >= 0) chosen = &activity;
    lot -= activity.weight;
  }
  const bool is_too_early = (chosen->action == Action::history && !thread_with_history()) ||
                            (chosen->action == Action::store_get && user_.items.empty());
  return is_too_early ? *stage_.scenario.writer_for(*chosen) : *chosen;
}

std::string Player::choose_subject() {
  if (thread_) return thread_->id;
  switch (activity_->action) {
    case Action::history: return thread_with_history()->id;
    case Action::store_put: return fmt::format("item-{}", user_.turns);
    case Action::store_get: return user_.items[stage_.random() % user_.items.size()].id;
    default: return {};
  }
}

PlayedThread& Player::thread_for_run() {
  const std::vector<Conversation>& conversations = stage_.workload.conversations;
  const std::size_t length = stage_.scenario.turns_per_thread.value_or(
      conversations.empty() ? kUsualTurnsPerThread
                            : conversations[user_.number % conversations.size()].size());
  const auto newest_first = user_.threads | std::views::reverse;
  const auto open = std::ranges::find_if(newest_first, [this](const PlayedThread& thread) {
    return thread.activity->graph == activity_->graph && thread.activity->proof == activity_->proof;
  });
  if (open != newest_first.end() && open->turns.size() < length) return *open;
  // Random ids, as real clients have: ordered ones would flatter the server's indexes.
  return user_.threads.emplace_back(PlayedThread{stage_.ids.uuid(), activity_});
}

const PlayedThread* Player::thread_with_history() const {
  for (const PlayedThread& thread : user_.threads | std::views::reverse) {
    if (std::ranges::any_of(thread.turns, &PlayedTurn::acknowledged)) return &thread;
  }
  return nullptr;
}

void Player::note(const SseEvent& event) {
  if (stream_failure_ == kNoEvent) stream_failure_.clear();
  if (event.type == "error") stream_failure_ = describe_failure(parse_json(event.data).value_or(Json()));
  if (!timing_.first_token && event.type.starts_with("messages") && event.type != "messages/metadata")
    timing_.first_token = Clock::now();
}

void Player::finish(const Result<http::Response>& response) {
  timing_.finished = Clock::now();
  std::string failure = failure_of(response);
  if (failure.empty()) failure = keep_receipt(*response);
  if (thread_) thread_->turns.push_back({user_.turns - 1, failure.empty()});
  if (thread_ && failure.empty()) {
    stage_.acks.add(thread_->id, thread_->turns.size(), text_,
                    in_milliseconds(timing_.finished - timing_.intended));
  }
  stage_.recorder.add(*activity_, timing_, failure);
  done_(*this, response.has_value());
}

/// Empty for an acknowledged turn.
std::string Player::failure_of(const Result<http::Response>& response) const {
  if (!response) return response.error().message;
  if (response->status >= 300) return http::error_of(*response).message;
  if (activity_->action == Action::stream) return stream_failure_;
  if (activity_->action == Action::chat) return failure_in_output(response->body);
  if (activity_->action == Action::store_get && response->body == "null")
    return "an item that had been stored was not found";
  return {};
}

/// Returns what is wrong with the answer, if anything.
std::string Player::keep_receipt(const http::Response& response) {
  if (activity_->action == Action::store_put) user_.items.push_back({activity_, user_.turns - 1, subject_});
  if (activity_->action != Action::memory_add && activity_->action != Action::extract) return {};
  std::string id = receipt_id(*activity_, parse_json(response.body).value_or(Json()));
  if (id.empty()) return "the answer does not say what was stored";
  user_.memories.push_back({activity_, user_.turns - 1, std::move(id)});
  return {};
}

}  // namespace respool::load
