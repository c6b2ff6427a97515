#include "gateway/agent_server/streams/subscription.h"

#include <algorithm>

#include <fmt/format.h>

#include "gateway/agent_server/streams/commands.h"
#include "gateway/agent_server/streams/wire_names.h"
#include "gateway/exchange.h"

namespace respool {
namespace {

constexpr std::string_view kNamedCustom = "custom:";
constexpr StreamId kLifecycleSlots = 2;  // the last of a moment; unfinished messages end before them
// When its watcher hears of a question, Python's SDK ends the iterators over its other connection, whatever
// they have yet to read. A quick graph asks before that connection is open.
constexpr std::chrono::milliseconds kWatcherLag(100);

const std::map<std::string, Topics, std::less<>>& topics_by_channel() {
  static const std::map<std::string, Topics, std::less<>> channels = {
      {"values", {Topic::values}},
      {"updates", {Topic::update, Topic::cached_update}},
      {"messages", {Topic::token, Topic::answer, Topic::message}},
      {"tools", {Topic::tool_called, Topic::tool_answered}},
      {"lifecycle", {Topic::subgraph_began, Topic::subgraph_ended}},
      {"input", {Topic::question, Topic::answered}},
      {"checkpoints", {Topic::step}},
      {"tasks", {Topic::task, Topic::task_result}},
      {"custom", {Topic::custom}}};
  return channels;
}

void read_channels(Fields& fields, ChannelFilter& filter) {
  const std::vector<std::string> channels = fields.texts("channels");
  if (channels.empty()) fields.refuse("channels", "must name at least one channel");
  std::vector<std::string> custom_names;
  for (const std::string& channel : channels) {
    const bool is_named = channel.starts_with(kNamedCustom);
    if (is_named) custom_names.push_back(channel.substr(kNamedCustom.size()));
    const auto known = topics_by_channel().find(is_named ? "custom" : channel);
    if (known == topics_by_channel().end()) {
      std::vector<std::string> names;
      for (const auto& [name, topics] : topics_by_channel()) names.push_back(name);
      return fields.refuse("channels", fmt::format("cannot have \"{}\"{}", channel, hint(channel, names)));
    }
    filter.interest.topics.add(known->second);
  }
  const auto has = [&](std::string_view channel) { return std::ranges::count(channels, channel) > 0; };
  if (!has("custom")) filter.custom_names = std::move(custom_names);
  filter.has_lifecycle = has("lifecycle");
  filter.interest.is_watcher = channels.size() == 2 && has("lifecycle") && has("input");
}

/// A segment with no task id stands for any.
bool fits_segment(std::string_view wanted, std::string_view segment) {
  return wanted == segment || wanted == segment.substr(0, segment.find(':'));
}

/// A message with no content that a node wrote itself, such as a made-up tool call, is only part of the
/// state.
bool is_silent_note(const Json& message, const Scene& scene) {
  const Json& content = member(message, "content");
  const bool is_empty = content.is_string() ? text_member(message, "content").empty() : content.empty();
  return is_empty && !from_text(scene.message_metadata).contains("ls_model_type");
}

}  // namespace

Result<ChannelFilter> ChannelFilter::read(const Json& params) {
  constexpr std::int64_t kAny = std::numeric_limits<std::int64_t>::max();
  Fields fields(params);
  ChannelFilter filter{.interest = {.replays_last_run = true, .needs_thread = false}};
  read_channels(fields, filter);
  filter.depth = fields.integer("depth", kAny, 0, kAny);
  if (fields.has("since"))
    filter.interest.after = std::max<std::int64_t>(0, fields.integer("since", 0, -1, kAny));
  const auto is_path = [](const Json& path) {
    return path.is_array() && std::ranges::all_of(path, &Json::is_string);
  };
  const Json& prefixes = fields.any("namespaces");
  if (prefixes.is_array() && std::ranges::all_of(prefixes, is_path)) {
    prefixes.get_to(filter.prefixes);
  } else if (!prefixes.is_null()) {
    fields.refuse("namespaces", "must be a list of lists of strings");
  }
  RESPOOL_CHECK(fields.status());
  return filter;
}

bool ChannelFilter::has_namespace(std::string_view ns) const {
  if (prefixes.empty()) return true;
  const std::vector<std::string> segments = segments_of(ns);
  return std::ranges::any_of(prefixes, [&](const std::vector<std::string>& prefix) {
    return prefix.size() <= segments.size() && segments.size() - prefix.size() <= depth &&
           std::equal(prefix.begin(), prefix.end(), segments.begin(), fits_segment);
  });
}

Subscription::Subscription(const Exchange& exchange, ChannelFilter filter, std::function<void()> on_replayed)
    : RemoteFollower(exchange, filter.interest, true),
      filter_(std::move(filter)),
      is_on_socket_(on_replayed != nullptr),
      on_replayed_(std::move(on_replayed)) {}

void Subscription::on_open(const RunId& /*run*/) {
  if (!is_on_socket_) begin_events({});
}

void Subscription::on_caught_up() {
  if (on_replayed_) std::exchange(on_replayed_, nullptr)();
}

Json Subscription::failure_of(const Error& error) const {
  return from_text(command_reply(nullptr, fail(error)));
}

/// Frames past a moment's slots share its last `seq`. Clients tell a run's root events from another run's by
/// an id of the form "synth:RUN:...".
template <class Write>
void Subscription::send(const StreamMoment& moment, const Scene& scene, std::string_view method,
                        Write write) {
  const StreamId slot = slot_++;
  const StreamId seq = moment.id + std::min(slot, kSlotsPerMoment - 1);
  if (!lacks(seq)) return;
  const std::string seq_text = std::to_string(seq);
  std::string id = slot < kSlotsPerMoment ? seq_text : fmt::format("{}.{}", seq, slot);
  if (method == "lifecycle" && scene.ns.empty()) id = fmt::format("synth:{}:{}", scene.run->id.text, id);
  if (&scene != moment.scene.get()) id = fmt::format("{}.{}", moment.id, scene.message_id);

  JsonWriter out;
  out.begin_object().raw(R"("type":"event")").key("event_id").text(id).key("seq").raw(seq_text);
  out.key("method").text(method).key("params").begin_object().key("namespace").begin_array();
  for (const std::string& segment : segments_of(scene.ns)) out.text(segment);
  const auto time = std::chrono::ceil<std::chrono::milliseconds>(moment.time.time_since_epoch());
  out.end_array().key("timestamp").number(time.count());
  if (!scene.node.empty()) out.key("node").text(scene.node);
  write(out.key("data"));
  responder().send_event(method, out.end_object().end_object().take(), seq_text);
}

void Subscription::send_json(const StreamMoment& moment, std::string_view method, const Json& data) {
  send(moment, *moment.scene, method, [&](JsonWriter& out) { out.json(data); });
}

void Subscription::write_moment(const StreamMoment& moment) {
  const Scene& scene = *moment.scene;
  slot_ = 0;
  // A run that was cancelled while it waited must not pass for the one that is under way.
  if (moment.topic == Topic::run_ended && !scene.conclusion.has_begun) return;
  if (moment.topic == Topic::run_ended) end_messages(moment);
  if (!filter_.has_namespace(scene.ns)) return;
  const auto as_it_is = [&](std::string_view method) {
    send(moment, scene, method, [&](JsonWriter& out) { moment.write(out); });
  };
  switch (moment.topic) {
    case Topic::token:
    case Topic::answer:
    case Topic::message: return write_message(moment);
    case Topic::run_began:
    case Topic::run_ended:
    case Topic::subgraph_began:
    case Topic::subgraph_ended: return write_lifecycle(moment);
    case Topic::values: return as_it_is("values");
    case Topic::step: return as_it_is("checkpoints");
    case Topic::task:
    case Topic::task_result: return as_it_is("tasks");
    case Topic::custom: return write_custom(moment);
    case Topic::tool_called:
    case Topic::tool_answered: return write_tool(moment);
    case Topic::update:
    case Topic::cached_update:
      return send(moment, scene, "updates", [&](JsonWriter& out) {
        const std::string update = moment.text();
        out.begin_object().key("node").text(scene.node).key("values");
        out.raw(update == "null" ? "{}" : std::string_view(update)).end_object();
      });
    case Topic::question: return write_question(moment);
    case Topic::answered:
      return send_json(moment, "input.answered",
                       {{"interrupt_ids", Json::array({from_text(moment.text())})}});
    default: return;
  }
}

void Subscription::write_lifecycle(const StreamMoment& moment) {
  if (!filter_.has_lifecycle) return;
  const Scene& scene = *moment.scene;
  const std::string node = scene.ns.empty() ? scene.run->graph : segments_of(scene.ns).back();
  Json data = {{"event", lifecycle_phase(moment)},
               {"graph_name", scene.ns.empty() ? node : node.substr(0, node.find(':'))}};
  if (scene.conclusion.error) data["error"] = scene.conclusion.error->message;
  if (moment.topic == Topic::subgraph_began && moment.writer) data.update(from_text(moment.text()));
  slot_ = kSlotsPerMoment - kLifecycleSlots;
  send_json(moment, "lifecycle", data);
  // Python's client waits for a question, "completed" or "failed". JavaScript's takes the first end.
  if (moment.topic != Topic::run_ended || data["event"] != "interrupted" || scene.conclusion.has_questions)
    return;
  data.update({{"event", "completed"}, {"interrupted", true}});
  send_json(moment, "lifecycle", data);
}

/// Every event names its message, since those of parallel tasks interleave: Python's client reads "id", and
/// JavaScript's "run_id".
void Subscription::write_message(const StreamMoment& moment) {
  const Scene& scene = *moment.scene;
  const Json whole = moment.topic == Topic::token ? Json() : from_text(moment.text());
  const std::string_view type = whole.is_null() ? "ai" : text_member(whole, "type");
  if (type != "ai" && type != "human" && type != "system") return;
  if (moment.topic == Topic::message && is_silent_note(whole, scene)) return;
  const ContentBlocks::Emit emit = [&](std::string_view event, std::string_view members) {
    send(moment, scene, "messages", [&](JsonWriter& out) {
      out.begin_object()
          .key("event")
          .text(event)
          .key("id")
          .text(scene.message_id)
          .key("run_id")
          .text(scene.message_id);
      if (!members.empty()) out.raw(members);
      out.end_object();
    });
  };
  const auto [message, is_new] = messages_.try_emplace(scene.message_id, OpenMessage{moment.scene});
  ContentBlocks& blocks = message->second.blocks;
  if (is_new)
    emit("message-start", fmt::format(R"("role":"{}","metadata":{})", type, scene.message_metadata));
  if (whole.is_null()) return blocks.add_piece(moment.json, emit);
  if (is_new) blocks.add_whole(whole, emit);
  blocks.finish(whole, emit);
  messages_.erase(message);
}

void Subscription::end_messages(const StreamMoment& moment) {
  for (const auto& [id, message] : std::exchange(messages_, {})) {
    const Json data = {{"event", "error"},
                       {"id", id},
                       {"run_id", id},
                       {"code", "unfinished"},
                       {"message", "the run ended before the model had finished this message"}};
    slot_ = std::min(slot_, kSlotsPerMoment - kLifecycleSlots - 1);
    send(moment, *message.scene, "messages", [&](JsonWriter& out) { out.json(data); });
  }
}

void Subscription::write_question(const StreamMoment& moment) {
  if (filter_.interest.is_watcher) responder().pause_events(kWatcherLag);
  // JavaScript reads "payload", and Python "value".
  const Json asked = from_text(moment.text());
  send_json(moment, "input.requested",
            {{"interrupt_id", asked["id"]}, {"payload", asked["value"]}, {"value", asked["value"]}});
}

/// A node names what it writes by giving it the form {"name", "payload"}.
void Subscription::write_custom(const StreamMoment& moment) {
  const Json written = from_text(moment.text());
  const std::string_view name = written.contains("payload") ? text_member(written, "name") : "";
  if (filter_.custom_names && std::ranges::count(*filter_.custom_names, name) == 0) return;
  send_json(moment, "custom", name.empty() ? Json{{"payload", written}} : written);
}

void Subscription::write_tool(const StreamMoment& moment) {
  const Json told = from_text(moment.text());
  if (moment.topic == Topic::tool_called) {
    return send_json(moment, "tools",
                     {{"event", "tool-started"},
                      {"tool_call_id", told["id"]},
                      {"tool_name", told["name"]},
                      {"input", told["arguments"]}});
  }
  const bool has_failed = text_member(told, "status") == "error";
  send_json(moment, "tools",
            {{"event", has_failed ? "tool-error" : "tool-finished"},
             {"tool_call_id", member(told, "tool_call_id")},
             {has_failed ? "message" : "output", has_failed ? member(told, "content") : told}});
}

}  // namespace respool
