#include "load/checks/audit.h"

#include <algorithm>
#include <ranges>
#include <string_view>
#include <unordered_map>

#include <fmt/core.h>

#include "load/checks/errands.h"
#include "load/requests.h"

namespace respool::load {
namespace {

constexpr std::size_t kRunsPerPage = 1000;

/// Everything known of one text, since a person may well say the same thing twice.
struct Occurrences {
  std::vector<std::size_t> acknowledged_at;
  std::size_t sent = 0;
  std::size_t stored = 0;
};

std::vector<std::string> human_texts(const Json& state) {
  std::vector<std::string> texts;
  for (const Json& message : member(member(state, "values"), "messages")) {
    if (text_member(message, "type") == "human" || text_member(message, "role") == "user")
      texts.emplace_back(text_member(message, "content"));
  }
  return texts;
}

std::size_t acknowledged_turns(const PlayedThread& thread) {
  return static_cast<std::size_t>(std::ranges::count(thread.turns, true, &PlayedTurn::acknowledged));
}

class Auditor {
 public:
  Auditor(http::Client& client, const Workload& workload, Report& report)
      : errands_(client), workload_(workload), report_(report) {}

  void check(User& user) {
    for (PlayedThread& thread : user.threads) {
      if (acknowledged_turns(thread) == 0) continue;
      thread.activity->proof == Proof::messages ? check_messages(user, thread) : count_runs(thread, 0);
    }
    for (const Receipt& receipt : user.items) check(user, receipt);
    for (const Receipt& receipt : user.memories) check(user, receipt);
  }

  void run() { errands_.run(); }

 private:
  void check_messages(const User& user, PlayedThread& thread) {
    errands_.add({.target = "/threads/" + thread.id + "/state"},
                 [this, &user, &thread](const Result<Json>& state) {
                   if (!state) return give_up(acknowledged_turns(thread), state.error());
                   std::vector<SentTurn> sent;
                   sent.reserve(thread.turns.size());
                   for (const PlayedTurn& turn : thread.turns)
                     sent.push_back({workload_.text(user.number, turn.number), turn.acknowledged});
                   conclude(thread, count_lost(sent, human_texts(*state)));
                 });
  }

  void count_runs(PlayedThread& thread, std::size_t found) {
    const std::string target =
        fmt::format("/threads/{}/runs?status=success&limit={}&offset={}", thread.id, kRunsPerPage, found);
    errands_.add({.target = target}, [this, &thread, found](const Result<Json>& runs) {
      const std::size_t expected = acknowledged_turns(thread);
      if (!runs) return give_up(expected, runs.error());
      if (runs->size() == kRunsPerPage) return count_runs(thread, found + kRunsPerPage);
      conclude(thread, expected - std::min(expected, found + runs->size()));
    });
  }

  void conclude(PlayedThread& thread, std::size_t lost) {
    report_.checked += acknowledged_turns(thread);
    thread.has_loss = lost > 0;
    if (lost > 0) report_.add_loss(lost, "thread " + thread.id);
  }

  void check(const User& user, const Receipt& receipt) {
    errands_.add(call_for_receipt(user, receipt), [this, &user, &receipt](const Result<Json>& stored) {
      if (!stored) return give_up(1, stored.error());
      ++report_.checked;
      if (!is_intact(user, receipt, *stored))
        report_.add_loss(1, fmt::format("{} of user {}", receipt.id, user.id));
    });
  }

  bool is_intact(const User& user, const Receipt& receipt, const Json& stored) const {
    const Activity& activity = *receipt.activity;
    const std::string text = workload_.text(user.number, receipt.turn);
    if (activity.action == Action::store_put) return text_member(member(stored, "value"), "text") == text;
    if (activity.action == Action::memory_add && !activity.infers)
      return text_member(stored, "memory") == text;
    return stored.is_object();
  }

  void give_up(std::size_t writes, const Error& error) {
    report_.unchecked += writes;
    if (error.code != Code::cancelled) report_.add_error(error.message);
  }

  Errands errands_;
  const Workload& workload_;
  Report& report_;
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

void audit(http::Client& client, const Workload& workload, Population& population, Report& report) {
  Auditor auditor(client, workload, report);
  for (User& user : population.users) auditor.check(user);
  auditor.run();
}

}  // namespace respool::load
