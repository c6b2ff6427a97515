#include "graph/reducers.h"

#include <algorithm>

#include <boost/range/irange.hpp>
#include <fmt/format.h>

#include "events/fields.h"
#include "graph/messages.h"

namespace respool {
namespace {

using ChannelWrites = std::vector<const Write*>;

tl::unexpected<Error> bad_update(std::string_view channel, std::string_view problem) {
  return fail(Code::invalid_update, fmt::format("channel \"{}\" {}", channel, problem));
}

bool keeps_last(const Channel& channel) {
  return channel.reducer == Reducer::last_value || channel.reducer == Reducer::ephemeral;
}

/// What an Overwrite, in either of LangGraph's spellings, wraps; null if `value` is none.
const Json* overwritten(const Json& value) {
  if (!value.is_object()) return nullptr;
  if (value.size() == 1 && value.contains("__overwrite__")) return &value["__overwrite__"];
  return text_member(value, "type") == "__overwrite__" && value.contains("value") ? &value["value"] : nullptr;
}

/// What the reducer takes, if `value` is something else.
std::string_view unmet_type(Reducer reducer, const Json& value) {
  if (reducer == Reducer::append && !value.is_array()) return "a list";
  if (reducer == Reducer::sum && !value.is_number()) return "a number";
  if (reducer == Reducer::merge && !value.is_object()) return "an object";
  return {};
}

Result<Write> to_write(const std::string& name, const Channel& channel, const Json& given, Stamp& stamp) {
  const Json* replacement = keeps_last(channel) ? nullptr : overwritten(given);
  const Json& value = replacement ? *replacement : given;
  if (const auto type = unmet_type(channel.reducer, value); !type.empty()) {
    return bad_update(name, fmt::format("takes {}, not {}", type, value.type_name()));
  }
  if (channel.reducer != Reducer::messages) return Write{name, Value::of(value), replacement != nullptr};
  RESPOOL_TRY(messages, to_messages(value, stamp));
  return Write{name, Value::of(std::move(messages)), replacement != nullptr};
}

Json add(const Json& a, const Json& b) {
  std::int64_t exact = 0;
  const auto fits = [](const Json& number) {
    return number.is_number_integer() && (!number.is_number_unsigned() || number.get<std::int64_t>() >= 0);
  };
  if (fits(a) && fits(b) && !__builtin_add_overflow(a.get<std::int64_t>(), b.get<std::int64_t>(), &exact))
    return exact;
  if (a.is_number_integer() && b.is_number_integer())
    throw std::overflow_error("the sum does not fit 64 bits");
  return a.get<double>() + b.get<double>();
}

Json combine(const Channel& channel, Json current, const Json& written) {
  if (channel.reducer == Reducer::sum) return add(current, written);
  if (channel.reducer == Reducer::custom) return channel.custom(std::move(current), written);
  current.update(written);
  return current;
}

/// Of a member of a large object, which is kept as `"key":value`.
std::string key_of_member(const Blob& member) {
  const std::string_view text = member.bytes();
  std::size_t end = 1;
  while (text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return from_text(text.substr(0, end + 1)).get<std::string>();
}

/// The members of a large object are in the order of their keys, so a write finds its own and reads no other.
void merge_in_place(const std::string& name, ChannelEditor& state, const Json& written) {
  for (const auto& item : written.items()) {
    const List members = state.find(name)->list;
    const auto places = boost::irange(members.size());
    const auto key_at = [&](std::size_t place) { return key_of_member(members.at(place)); };
    const auto is_before = [&](std::size_t place) { return key_at(place) < item.key(); };
    const auto at = static_cast<std::size_t>(std::partition_point(places.begin(), places.end(), is_before) -
                                             places.begin());
    const bool is_known = at < members.size() && key_at(at) == item.key();
    const Blob member(JsonWriter().key(item.key()).json(item.value()).take());
    if (!is_known || members.at(at) != member) state.splice(name, at, is_known ? 1 : 0, List({&member, 1}));
  }
}

/// Whether that is quicker than reading the whole object and writing it again.
bool is_small_merge(const Value* current, const ChannelWrites& writes) {
  constexpr std::size_t kMembersReadPerSplice = 16;
  if (!current || current->shape != Shape::object) return false;
  std::size_t written = 0;
  for (const Write* write : writes) written += write->value.to_json().size();
  return written * kMembersReadPerSplice <= current->list.size();
}

Result<> fold(const std::string& name, const Channel& channel, ChannelEditor& state,
              const ChannelWrites& writes) try {
  if (channel.reducer == Reducer::merge && is_small_merge(state.find(name), writes)) {
    for (const Write* write : writes) merge_in_place(name, state, write->value.to_json());
    return {};
  }
  std::optional<Json> value;
  if (const Value* current = state.find(name)) value = current->to_json();
  for (const Write* write : writes) {
    value = value ? combine(channel, std::move(*value), write->value.to_json()) : write->value.to_json();
  }
  state.set(name, Value::of(*value));
  return {};
} catch (const std::exception& error) {
  return bad_update(name, fmt::format("could not take a write: {}", error.what()));
}

Result<> extend(const std::string& name, const Channel& channel, ChannelEditor& state,
                const ChannelWrites& writes) {
  if (state.find(name)->shape != Shape::array)
    return bad_update(name, "holds no list; overwrite it with one");
  // Writes are joined, so that a wide fan-out looks through the conversation once and not once a task.
  List joined;
  for (const Write* write : writes) {
    const List& written = write->value.list;
    if (channel.reducer == Reducer::messages && has_removal(written)) {
      RESPOOL_CHECK(add_messages(state, name, std::exchange(joined, {})));
      RESPOOL_CHECK(add_messages(state, name, written));
    } else {
      joined = joined + written;
    }
  }
  if (channel.reducer == Reducer::messages) return add_messages(state, name, joined);
  state.splice(name, state.find(name)->list.size(), 0, joined);
  return {};
}

Result<> reduce_channel(const std::string& name, const Channel& channel, ChannelEditor& state,
                        const ChannelWrites& writes) {
  const auto replaces = [&](const Write* write) { return write->overwrite || keeps_last(channel); };
  const auto replacements = std::ranges::count_if(writes, replaces);
  if (replacements > 1) {
    return bad_update(name, keeps_last(channel) ? "takes one write a step; give it a reducer to take more"
                                                : "was overwritten twice in one step");
  }
  if (replacements == 1) {
    state.set(name, (*std::ranges::find_if(writes, replaces))->value);
    return {};
  }
  if (channel.initial && !state.find(name)) state.set(name, *channel.initial);
  const bool is_list = channel.reducer == Reducer::append || channel.reducer == Reducer::messages;
  return is_list ? extend(name, channel, state, writes) : fold(name, channel, state, writes);
}

Result<> check_is_update(const Json& update) {
  if (update.is_object() || update.is_null()) return {};
  return fail(Code::invalid_update,
              fmt::format("an update must be an object of values by channel, not {}", update.type_name()));
}

}  // namespace

Result<Writes> to_writes(const Graph& graph, const Json& update, Stamp& stamp) {
  RESPOOL_CHECK(check_is_update(update));
  Writes writes;
  for (const auto& item : update.items()) {
    const auto channel = graph.channels.find(item.key());
    if (channel == graph.channels.end()) {
      return bad_update(item.key(),
                        fmt::format("is not in graph \"{}\"{}", graph.name, hint(item.key(), graph.output)));
    }
    RESPOOL_TRY(write, to_write(channel->first, channel->second, item.value(), stamp));
    writes.push_back(std::move(write));
  }
  return writes;
}

Result<Writes> to_input_writes(const Graph& graph, const Json& input, Stamp& stamp) {
  RESPOOL_CHECK(check_is_update(input));
  Writes writes;
  for (const std::string& name : graph.input) {
    const auto given = input.find(name);
    if (given == input.end()) continue;
    RESPOOL_TRY(write, to_write(name, graph.channels.find(name)->second, *given, stamp));
    writes.push_back(std::move(write));
  }
  if (!writes.empty() || input.empty()) return writes;
  const std::string& name = input.begin().key();
  return bad_update(name, fmt::format("is no input of graph \"{}\"{}", graph.name, hint(name, graph.input)));
}

Result<Writes> to_writes(const Graph& graph, const Graph& source, const Channels& values, const Names& names,
                         Stamp& stamp) {
  Writes writes;
  for (const auto& [name, value] : select(values, names)) {
    const auto channel = graph.channels.find(name);
    if (channel == graph.channels.end()) continue;
    // Between channels of one kind the value is already in form, and a conversation is passed unparsed.
    const auto from = source.channels.find(name);
    const bool is_alike = from != source.channels.end() && from->second.reducer == channel->second.reducer;
    RESPOOL_TRY(write,
                is_alike ? Write(name, value) : to_write(name, channel->second, value.to_json(), stamp));
    writes.push_back(std::move(write));
  }
  return writes;
}

void initialise(const Graph& graph, ChannelEditor& state) {
  for (const auto& [name, channel] : graph.channels) {
    if (channel.initial && !state.find(name)) state.set(name, *channel.initial);
  }
}

Result<> reduce(const Graph& graph, ChannelEditor& state, std::span<const Writes* const> tasks) {
  boost::container::flat_map<std::string_view, ChannelWrites> by_channel;
  for (const Writes* writes : tasks) {
    for (const Write& write : *writes) by_channel[write.channel].push_back(&write);
  }
  for (const auto& [name, writes] : by_channel) {
    const auto channel = graph.channels.find(name);
    if (channel == graph.channels.end()) {
      return fail(Code::graph_changed,
                  fmt::format("graph \"{}\" no longer has the channel \"{}\", which this step wrote",
                              graph.name, name));
    }
    RESPOOL_CHECK(reduce_channel(channel->first, channel->second, state, writes));
  }
  return {};
}

void expire_ephemerals(const Graph& graph, ChannelEditor& state) {
  for (const auto& [name, channel] : graph.channels) {
    if (channel.reducer == Reducer::ephemeral) state.clear(name);
  }
}

}  // namespace respool
