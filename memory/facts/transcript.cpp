#include "memory/facts/transcript.h"

#include <array>

#include <boost/algorithm/string/predicate.hpp>

#include "events/content.h"
#include "memory/facts/fact.h"

namespace respool {
namespace {

struct RoleLabel {
  std::string_view label;
  std::string_view role;
};

constexpr auto kRoleLabels = std::to_array<RoleLabel>({{"User", "user"},
                                                       {"Human", "user"},
                                                       {"用户", "user"},
                                                       {"Assistant", "assistant"},
                                                       {"AI", "assistant"},
                                                       {"助手", "assistant"},
                                                       {"System", "system"},
                                                       {"系统", "system"},
                                                       {"Tool", "tool"}});

/// The role that `text` starts with, and the label as it is written there, colon and all.
std::optional<RoleLabel> leading_label(std::string_view text) {
  for (const auto& [label, role] : kRoleLabels) {
    if (!boost::istarts_with(text, label, std::locale::classic())) continue;
    for (const std::string_view colon : {":", "："}) {
      if (text.substr(label.size()).starts_with(colon))
        return RoleLabel{text.substr(0, label.size() + colon.size()), role};
    }
  }
  return std::nullopt;
}

/// Within a line only the commonest labels count, since "my favourite tool: a chisel" is no change of
/// speaker.
bool changes_speaker(const RoleLabel& found, std::string_view before) {
  const std::size_t last = before.find_last_not_of(" \t");
  if (last == std::string_view::npos || before[last] == '\n') return true;
  if (found.label == "User:" || found.label == "Assistant:") return last + 1 < before.size();
  return found.label.starts_with("用户") || found.label.starts_with("助手");
}

std::vector<Utterance> parts_of(const Utterance& whole) {
  const std::string text = trimmed(whole.text);
  if (whole.role != "user" || !leading_label(text)) return {whole};
  std::vector<Utterance> parts;
  for (std::size_t at = 0; at < text.size();) {
    const auto found = leading_label(std::string_view(text).substr(at));
    if (found && changes_speaker(*found, std::string_view(text).substr(0, at))) {
      parts.push_back({whole.message_id, std::string(found->role)});
      at += found->label.size();
    } else {
      parts.back().text += text[at++];
    }
  }
  // "System: Debian 12" alone is the user's own remark.
  const bool is_exchange = std::ranges::any_of(
      parts, [](const Utterance& part) { return part.role == "user" || part.role == "assistant"; });
  return is_exchange ? parts : std::vector{whole};
}

}  // namespace

Utterance utterance_of(const Json& message) {
  const std::string_view type = text_member(message, "type");
  std::string role(type == "ai" ? "assistant" : type);
  return {std::string(text_member(message, "id")), type == "human" ? "user" : std::move(role),
          std::string(text_member(message, "name")), text_of_content(member(message, "content"))};
}

std::vector<Utterance> transcript_of(const std::vector<Json>& messages, const Json& preceding,
                                     const Scope& scope) {
  const bool is_agents = scope.owner().kind == ScopeKind::agent;
  std::vector<Utterance> transcript;
  // "Lisbon" says nothing without the question that it answers.
  if (Utterance question = utterance_of(preceding); question.role == "assistant" && !question.text.empty())
    transcript.push_back(std::move(question));
  for (const Json& message : messages) {
    for (Utterance& part : parts_of(utterance_of(message))) {
      part.text = trimmed(part.text);
      part.is_source = part.role == "user" || is_agents;
      if (!part.text.empty() && (part.role == "user" || part.role == "assistant"))
        transcript.push_back(std::move(part));
    }
  }
  return transcript;
}

}  // namespace respool
