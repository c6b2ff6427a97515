#include "load/workload.h"

#include <cerrno>
#include <cstring>
#include <fstream>

#include <boost/algorithm/string.hpp>
#include <fmt/core.h>

#include "events/json.h"
#include "load/text.h"

namespace respool::load {
namespace {

using Conversation = std::vector<std::string>;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

constexpr auto kUnplayedRoles =
    std::to_array<std::string_view>({"assistant", "ai", "system", "developer", "tool"});

Result<Conversation> parse_conversation(std::string_view line) {
  RESPOOL_TRY(json, parse_json(line));
  const Json& messages = member(json, "messages");
  if (!messages.is_array()) return fail(Code::invalid_argument, R"(expected {"messages": [...]})");

  Conversation conversation;
  for (const Json& message : messages) {
    const std::string given(message.is_string() ? "user" : text_member(message, "role"));
    const std::string role = boost::to_lower_copy(boost::trim_copy(given));
    if (role.empty()) return fail(Code::invalid_argument, R"(a message must be a string or have a "role")");
    if (std::ranges::find(kUnplayedRoles, role) != kUnplayedRoles.end()) continue;
    if (role != "user" && role != "human") {
      return fail(Code::invalid_argument,
                  fmt::format("the role \"{}\" is not user, assistant, system or tool", given));
    }
    const Json& content = message.is_string() ? message : member(message, "content");
    if (!content.is_string()) return fail(Code::invalid_argument, R"(a user's "content" must be a string)");
    conversation.push_back(content.get<std::string>());
  }
  return conversation;
}

}  // namespace

Workload generated_workload(std::size_t users, std::size_t turns, std::size_t message_bytes) {
  const auto text = [message_bytes](std::size_t user, std::size_t turn) {
    return generate_text((std::uint64_t{user} << 32) + turn, message_bytes);
  };
  return {std::vector(users, turns), text};
}

Result<Workload> read_conversations(const std::filesystem::path& file) {
  std::ifstream lines(file);
  std::vector<Conversation> conversations;
  Workload workload;
  std::string line;
  for (std::size_t number = 1; std::getline(lines, line); ++number) {
    if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    auto conversation = parse_conversation(line);
    if (!conversation) {
      return fail(Code::invalid_argument,
                  fmt::format("{}:{}: {}", file.string(), number, conversation.error().message));
    }
    if (conversation->empty()) continue;
    workload.turns.push_back(conversation->size());
    conversations.push_back(std::move(*conversation));
  }
  if (!lines.eof()) {
    return fail(Code::invalid_argument,
                fmt::format("cannot read {}: {}", file.string(), std::strerror(errno)));
  }
  if (conversations.empty())
    return fail(Code::invalid_argument, file.string() + " holds no message from a user");

  workload.text = [all = std::move(conversations)](std::size_t user, std::size_t turn) {
    return all[user][turn];
  };
  return workload;
}

}  // namespace respool::load
