#include "load/workload.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include <boost/algorithm/string.hpp>
#include <fmt/core.h>

#include "events/json.h"
#include "events/time.h"
#include "load/text.h"

namespace respool::load {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

constexpr auto kUnplayedRoles =
    std::to_array<std::string_view>({"assistant", "ai", "system", "developer", "tool"});

constexpr std::size_t kRecordedPage = 100;

Result<std::optional<double>> seconds_of(const Json& time) {
  if (time.is_null()) return std::nullopt;
  if (time.is_number()) return time.get<double>();
  const auto parsed = parse_time(time.is_string() ? time.get<std::string>() : "");
  if (!parsed)
    return fail(Code::invalid_argument, R"("at" is no number of seconds, so it )" + parsed.error().message);
  return std::chrono::duration<double>(parsed->time_since_epoch()).count();
}

/// None if it is not a user's.
Result<std::optional<Utterance>> utterance_of(const Json& message) {
  if (message.is_string()) return Utterance{message.get<std::string>()};
  const std::string given(text_member(message, message.contains("role") ? "role" : "type"));
  const std::string role = boost::to_lower_copy(boost::trim_copy(given));
  if (role.empty()) return fail(Code::invalid_argument, R"(a message must be a string or have a "role")");
  if (std::ranges::find(kUnplayedRoles, role) != kUnplayedRoles.end()) return std::nullopt;
  if (role != "user" && role != "human") {
    return fail(Code::invalid_argument,
                fmt::format("the role \"{}\" is not user, assistant, system or tool", given));
  }
  const Json& content = member(message, "content");
  if (!content.is_string()) return fail(Code::invalid_argument, R"(a user's "content" must be a string)");
  RESPOOL_TRY(at, seconds_of(member(message, "at")));
  return Utterance{content.get<std::string>(), at};
}

Result<Conversation> parse_conversation(std::string_view line) {
  constexpr std::string_view kLayout = R"(expected {"messages": [...]} on each line)";
  const Result<Json> json = parse_json(line);
  if (!json) return fail(Code::invalid_argument, fmt::format("{}; {}", json.error().message, kLayout));
  const Json& messages = member(*json, "messages");
  if (!messages.is_array()) return fail(Code::invalid_argument, std::string(kLayout));

  Conversation conversation;
  for (const Json& message : messages) {
    RESPOOL_TRY(utterance, utterance_of(message));
    if (utterance) conversation.push_back(std::move(*utterance));
  }
  return conversation;
}

/// The last message of the run's input, if it is a user's text.
std::optional<Utterance> utterance_of_run(const Json& run) {
  const Json& messages = member(member(member(run, "kwargs"), "input"), "messages");
  auto said = utterance_of(messages.is_array() && !messages.empty() ? messages.back() : messages);
  const auto at = seconds_of(member(run, "created_at"));
  if (!said || !*said || !at) return std::nullopt;
  return Utterance{std::move((*said)->text), *at};
}

Result<Conversation> recorded_thread(http::Client& source, std::string_view thread) {
  Conversation conversation;
  for (std::size_t offset = 0;; offset += kRecordedPage) {
    RESPOOL_TRY(runs, source.json({.target = fmt::format("/threads/{}/runs?limit={}&offset={}",
                                                         http::url_encode(thread), kRecordedPage, offset)}));
    for (const Json& run : runs) {
      if (auto said = utterance_of_run(run)) conversation.push_back(std::move(*said));
    }
    if (runs.size() < kRecordedPage) break;
  }
  std::ranges::sort(conversation, {}, &Utterance::at);
  return conversation;
}

/// As std::getline, but a line may also end in CRLF or in CR.
bool next_line(std::istream& input, std::string& line) {
  line.clear();
  for (char c = 0; input.get(c);) {
    if (c == '\r' && input.peek() == '\n') continue;
    if (c == '\r' || c == '\n') return true;
    line += c;
  }
  return !line.empty();
}

}  // namespace

std::string Workload::text(std::size_t user, std::size_t turn) const {
  if (conversations.empty()) return generate_text((std::uint64_t{user} << 32) + turn, message_bytes);
  const Conversation& conversation = conversations[user % conversations.size()];
  return conversation[turn % conversation.size()].text;
}

Result<std::vector<Conversation>> read_conversations(const std::filesystem::path& file) {
  std::ifstream lines(file);
  std::vector<Conversation> conversations;
  std::string line;
  for (std::size_t number = 1; next_line(lines, line); ++number) {
    if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
    if (line.find_first_not_of(" \t") == std::string::npos) continue;
    auto conversation = parse_conversation(line);
    if (!conversation) {
      return fail(Code::invalid_argument,
                  fmt::format("{}:{}: {}", file.string(), number, conversation.error().message));
    }
    if (!conversation->empty()) conversations.push_back(std::move(*conversation));
  }
  if (!lines.eof()) {
    return fail(Code::invalid_argument,
                fmt::format("cannot read {}: {}", file.string(), std::strerror(errno)));
  }
  if (conversations.empty())
    return fail(Code::invalid_argument, file.string() + " holds no message from a user");
  return conversations;
}

Result<std::vector<Conversation>> recorded_conversations(http::Client& source, std::size_t threads) {
  std::vector<Conversation> conversations;
  for (std::size_t offset = 0; offset < threads; offset += kRecordedPage) {
    const Json query = {{"limit", std::min(kRecordedPage, threads - offset)},
                        {"offset", offset},
                        {"select", Json::array({"thread_id"})}};
    RESPOOL_TRY(page, source.json({"POST", "/threads/search", to_text(query)}));
    for (const Json& thread : page) {
      RESPOOL_TRY(conversation, recorded_thread(source, text_member(thread, "thread_id")));
      if (!conversation.empty()) conversations.push_back(std::move(conversation));
    }
    if (page.size() < kRecordedPage) break;
  }
  if (conversations.empty())
    return fail(Code::not_found,
                "no recorded run has a user's message as its input, so there is nothing to play");
  return conversations;
}

}  // namespace respool::load
