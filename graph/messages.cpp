#include "graph/messages.h"

#include <algorithm>
#include <array>
#include <set>

#include <boost/unordered/unordered_flat_map.hpp>
#include <fmt/format.h>

namespace respool {
namespace {

constexpr std::string_view kIdPrefix = R"({"id":)";
constexpr std::string_view kRemoval = R"(,"type":"remove")";
constexpr std::string_view kRemoveAll = R"("__remove_all__")";

using Alias = std::pair<std::string_view, std::string_view>;
constexpr auto kTypes = std::to_array<Alias>({
    {"human", "human"},
    {"user", "human"},
    {"HumanMessage", "human"},
    {"ai", "ai"},
    {"assistant", "ai"},
    {"AIMessage", "ai"},
    {"AIMessageChunk", "ai"},
    {"system", "system"},
    {"developer", "system"},
    {"SystemMessage", "system"},
    {"tool", "tool"},
    {"ToolMessage", "tool"},
    {"remove", "remove"},
    {"RemoveMessage", "remove"},
});

tl::unexpected<Error> bad_message(std::string_view problem) {
  return fail(Code::invalid_update, fmt::format("a message {}", problem));
}

/// The message as an object of its members, from whichever shorthand it came in.
Json spelled_out(const Json& given) {
  if (given.is_string()) return {{"type", "human"}, {"content", given}};
  if (given.is_array() && given.size() == 2) return {{"type", given[0]}, {"content", given[1]}};
  const Json& class_path = member(given, "id");
  if (!class_path.is_array() || class_path.empty() || !member(given, "kwargs").is_object()) return given;
  Json members = given["kwargs"];
  members["type"] = class_path.back();
  return members;
}

Json flat_tool_calls(Json calls) {
  for (Json& call : calls) {
    const Json& function = member(call, "function");
    if (!function.is_object()) continue;
    const Json& arguments = member(function, "arguments");
    Json args = arguments.is_string() ? parse_json(text_member(function, "arguments")).value_or(arguments)
                                      : arguments;
    call = {{"id", member(call, "id")},
            {"name", member(function, "name")},
            {"args", std::move(args)},
            {"type", "tool_call"}};
  }
  return calls;
}

Result<std::string_view> stored_type(const Json& message) {
  const std::string_view given = text_member(message, message.contains("role") ? "role" : "type");
  const auto* alias = std::ranges::find(kTypes, given, &Alias::first);
  if (alias != kTypes.end()) return alias->second;
  return bad_message(
      fmt::format("has the role \"{}\"; use user, assistant, system or tool", given.substr(0, 40)));
}

Result<> check_members(const Json& message, std::string_view type) {
  const Json& id = member(message, "id");
  const Json& content = member(message, "content");
  const Json& calls = member(message, "tool_calls");
  if (!id.is_null() && !id.is_string()) return bad_message("has an id that is not a string");
  if (type == "remove") return id.is_null() ? bad_message("to remove needs its id") : Result<>();
  if (!content.is_string() && !content.is_array() && !(content.is_null() && type == "ai")) {
    return bad_message("needs \"content\": text or a list of blocks");
  }
  if (!calls.is_null() && !calls.is_array()) return bad_message("has \"tool_calls\" that are not a list");
  if (type == "tool" && text_member(message, "tool_call_id").empty())
    return bad_message("from a tool needs \"tool_call_id\"");
  return {};
}

Result<Blob> stored_form(const Json& message, Stamp& stamp) {
  if (!message.is_object())
    return bad_message(fmt::format("must be an object or text, not {}", message.type_name()));
  RESPOOL_TRY(type, stored_type(message));
  RESPOOL_CHECK(check_members(message, type));
  const std::string_view id = text_member(message, "id");
  const Json& content = member(message, "content");
  JsonWriter out;
  out.begin_object().key("id").text(id.empty() ? stamp.uuid() : id).key("type").text(type).key("content");
  content.is_null() ? out.text("") : out.json(content);
  for (const auto& [key, value] : message.get_ref<const Json::object_t&>()) {
    if (key == "id" || key == "type" || key == "role" || key == "content" || value.is_null()) continue;
    key == "tool_calls" ? out.key(key).json(flat_tool_calls(value)) : out.key(key).json(value);
  }
  return Blob(out.end_object().take());
}

Result<Blob> to_message(const Json& given, Stamp& stamp) {
  if (given.is_object() && !given.contains("kwargs")) return stored_form(given, stamp);
  return stored_form(spelled_out(given), stamp);
}

bool is_removal(const Blob& message) {
  return message.bytes().substr(kIdPrefix.size() + quoted_id(message).size()).starts_with(kRemoval);
}

using Places = boost::unordered_flat_map<std::string_view, std::size_t, std::hash<std::string_view>>;

/// Where in `messages` the ids of `wanted` stand. A turn writes a few messages, which are compared unhashed.
Places places_in(const List& messages, const std::vector<Blob>& wanted) {
  constexpr std::size_t kMostCompared = 8;
  std::vector<std::string_view> ids(wanted.size());
  std::ranges::transform(wanted, ids.begin(), quoted_id);
  Places places;
  const auto note = [&](const Blob& message, std::size_t at) {
    const auto has_id = [&](std::string_view id) {
      return message.size() > kIdPrefix.size() && message.bytes().substr(kIdPrefix.size()).starts_with(id);
    };
    if (ids.size() > kMostCompared || std::ranges::any_of(ids, has_id))
      places.emplace(quoted_id(message), at);
  };
  for (const auto& stretch : messages.stretches_with(ids, quoted_id)) {
    std::size_t at = stretch.first;
    stretch.second.for_each([&](const Blob& message) { note(message, at++); });
  }
  return places;
}

}  // namespace

Result<List> to_messages(const Json& given, Stamp& stamp) {
  std::vector<Blob> messages;
  for (const Json& one :
       given.is_array() ? std::span(given.get_ref<const Json::array_t&>()) : std::span(&given, 1)) {
    RESPOOL_TRY(message, to_message(one, stamp));
    messages.push_back(std::move(message));
  }
  return List(messages);
}

std::string_view quoted_id(const Blob& message) {
  if (!message.bytes().starts_with(kIdPrefix)) return {};
  const std::string_view rest = message.bytes().substr(kIdPrefix.size());
  std::size_t end = 1;
  while (end < rest.size() && rest[end] != '"') end += rest[end] == '\\' ? 2 : 1;
  return rest.substr(0, end + 1);
}

std::string text_of(const Json& message) {
  if (message.is_string()) return message;
  std::string text;
  for (const Json& block : member(message, "content")) {
    text += block.is_string() ? std::string_view(block.get_ref<const std::string&>())
                              : text_member(block, "text");
  }
  return text;
}

bool has_removal(const List& written) {
  bool found = false;
  written.for_each([&](const Blob& message) { found = found || is_removal(message); });
  return found;
}

Result<> add_messages(ChannelEditor& state, const std::string& channel, const List& written) {
  if (written.empty()) return {};
  const std::vector<Blob> updates = written.to_vector();
  const auto reset = std::find_if(updates.rbegin(), updates.rend(), [](const Blob& message) {
    return quoted_id(message) == kRemoveAll && is_removal(message);
  });
  if (reset != updates.rend()) {
    state.set(channel, Value::of(List({reset.base(), updates.end()})));
    return {};
  }

  const List before = state.find(channel)->list;
  Places places = places_in(before, updates);
  std::set<std::size_t, std::greater<>> removed;
  std::vector<Blob> appended;
  for (const Blob& message : updates) {
    const auto [place, is_new] = places.emplace(quoted_id(message), before.size() + appended.size());
    const std::size_t at = place->second;
    if (is_removal(message)) {
      if (is_new)
        return bad_message(fmt::format("with the id {} cannot be removed, as there is none", place->first));
      removed.insert(at);
      continue;
    }
    removed.erase(at);
    if (is_new) {
      appended.push_back(message);
    } else if (at >= before.size()) {
      appended[at - before.size()] = message;
    } else if (state.find(channel)->list.at(at) != message) {
      state.splice(channel, at, 1, List({&message, 1}));
    }
  }
  state.splice(channel, before.size(), 0, List(appended));
  for (const std::size_t at : removed) state.splice(channel, at, 1, {});
  return {};
}

}  // namespace respool
