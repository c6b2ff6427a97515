#include "load/audit.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <string_view>
#include <unordered_map>

namespace respool::load {
namespace {

constexpr std::size_t kReaders = 16;

/// Everything known of one text, since a person may well say the same thing twice.
struct Occurrences {
  std::vector<std::size_t> acknowledged_at;
  std::size_t sent = 0;
  std::size_t stored = 0;
};

Result<std::vector<std::string>> human_texts(const Result<http::Response>& response) {
  std::vector<std::string> texts;
  if (!response) return fail(response.error());
  if (response->status == 404) return texts;
  if (response->status != 200) return fail(http::error_of(*response));
  RESPOOL_TRY(state, parse_json(response->body));
  for (const Json& message : member(member(state, "values"), "messages")) {
    if (text_member(message, "type") == "human") texts.emplace_back(text_member(message, "content"));
  }
  return texts;
}

class Auditor {
 public:
  Auditor(const Workload& workload, const std::vector<PlayedThread>& threads, Report& report)
      : workload_(workload), threads_(threads), report_(report) {}

  void read_next(http::Session& session) {
    while (next_ < threads_.size()) {
      const PlayedThread& thread = threads_[next_++];
      if (acknowledged_turns(thread) == 0) continue;
      if (!is_server_gone_) return read(session, thread);
      report_.unchecked += acknowledged_turns(thread);
    }
  }

 private:
  static std::size_t acknowledged_turns(const PlayedThread& thread) {
    return static_cast<std::size_t>(std::count(thread.acknowledged.begin(), thread.acknowledged.end(), true));
  }

  void read(http::Session& session, const PlayedThread& thread) {
    const auto done = [this, &session, &thread](const Result<http::Response>& response) {
      if (!response) is_server_gone_ = true;
      check(thread, human_texts(response));
      read_next(session);
    };
    session.send({.target = "/threads/" + thread.id + "/state"}, done);
  }

  void check(const PlayedThread& thread, const Result<std::vector<std::string>>& stored) {
    if (!stored) {
      report_.add_error(stored.error().message);
      report_.unchecked += acknowledged_turns(thread);
      return;
    }
    std::vector<SentTurn> sent;
    sent.reserve(thread.acknowledged.size());
    for (const bool acknowledged : thread.acknowledged) {
      sent.push_back({workload_.text(thread.user, thread.first_turn + sent.size()), acknowledged});
    }
    report_.lost += count_lost(sent, *stored);
  }

  const Workload& workload_;
  const std::vector<PlayedThread>& threads_;
  Report& report_;
  std::size_t next_ = 0;
  bool is_server_gone_ = false;
};

}  // namespace

std::size_t count_lost(const std::vector<SentTurn>& sent, const std::vector<std::string>& stored) {
  std::unordered_map<std::string_view, Occurrences> texts;
  std::size_t acknowledged = 0;
  for (const SentTurn& turn : sent) {
    Occurrences& occurrences = texts[turn.text];
    ++occurrences.sent;
    if (turn.acknowledged) occurrences.acknowledged_at.push_back(acknowledged++);
  }

  // The turns that survive in order are the longest common subsequence, found as Hunt and Szymanski do:
  // `ends[n]` is the earliest turn at which one of n + 1 turns can end.
  std::vector<std::size_t> ends;
  std::size_t doubled = 0;
  for (const std::string& text : stored) {
    Occurrences& occurrences = texts[text];
    if (++occurrences.stored > occurrences.sent && !occurrences.acknowledged_at.empty()) ++doubled;
    for (const std::size_t turn : occurrences.acknowledged_at | std::views::reverse) {
      const auto end = std::ranges::lower_bound(ends, turn);
      if (end == ends.end()) {
        ends.push_back(turn);
      } else {
        *end = turn;
      }
    }
  }
  return acknowledged - ends.size() + doubled;
}

void audit(http::Client& client, const Workload& workload, const std::vector<PlayedThread>& threads,
           Report& report) {
  Auditor auditor(workload, threads, report);
  std::array<std::unique_ptr<http::Session>, kReaders> sessions;
  for (auto& session : sessions) {
    session = client.session();
    auditor.read_next(*session);
  }
  client.run();
}

}  // namespace respool::load
