#include "gateway/agent_server/streams/classic_stream.h"

#include <fmt/format.h>

#include "gateway/agent_server/streams/wire_names.h"
#include "gateway/exchange.h"
#include "graph/stream/pieces.h"

namespace respool {
namespace {

constexpr StreamId kFirstCallbackSlot = 3;  // the other modes have those below

Interest interest_of(const ClassicStream::Options& options, bool is_of_run) {
  Interest interest{.takes_run_topics = options.modes.empty(), .after = options.after};
  if (!options.modes.empty()) interest.topics = topics_of(options.modes);
  if (options.has_state_updates) interest.topics.add({Topic::values});
  if (!is_of_run && options.has_run_modes) interest.topics = Topics::all();
  return interest;
}

void write_tuple(JsonWriter& out, const StreamMoment& token) {
  const Scene& scene = *token.scene;
  out.begin_array().begin_object().raw(R"("type":"AIMessageChunk")").key("id").text(scene.message_id);
  is_plain_piece(token.json) ? out.key("content").raw(token.json) : out.raw(inside_of(token.json));
  out.end_object().raw(scene.message_metadata).end_array();
}

auto metadata_by_id(const Scene& scene) {
  return [&scene](JsonWriter& out) {
    out.begin_object().key(scene.message_id).begin_object().key("metadata").raw(scene.message_metadata);
    out.end_object().end_object();
  };
}

auto json_writer(Json json) {
  return [json = std::move(json)](JsonWriter& out) { out.json(json); };
}

}  // namespace

ClassicStream::ClassicStream(const Exchange& exchange, Options options, bool is_of_run)
    : RemoteFollower(exchange, interest_of(options, is_of_run), !is_of_run),
      options_(std::move(options)),
      is_of_run_(is_of_run) {}

/// Clients come back to "location" when the connection breaks, and send none of their query with it.
void ClassicStream::on_open(const RunId& run) {
  const std::string path = options_.thread_path + (run ? "/runs/" + run.text : "");
  std::vector<std::string_view> modes;
  for (const StreamMode mode : options_.modes) modes.push_back(wire_name(mode));
  if (!run && options_.has_run_modes) modes.emplace_back("run_modes");
  if (options_.has_lifecycle) modes.emplace_back("lifecycle");
  if (options_.has_state_updates) modes.emplace_back("state_update");
  http::Fields headers = {{"location", path + "/stream"}};
  if (!modes.empty()) headers[0].second += fmt::format("?stream_mode={}", fmt::join(modes, "&stream_mode="));
  if (run) headers.emplace_back("content-location", path);
  if (!options_.on_disconnect) return begin_events(std::move(headers));
  begin_events(std::move(headers), [gone = options_.on_disconnect, run] { gone(run); });
}

Json ClassicStream::failure_of(const Error& error) const { return in_band(error); }

template <class Write>
void ClassicStream::send(const StreamMoment& moment, StreamId slot, std::string_view name, Write write) {
  if (!lacks(moment.id + slot)) return;
  JsonWriter out;
  write(out);
  const std::string& ns = moment.scene->ns;
  const fmt::format_int id(moment.id + slot);
  responder().send_event(ns.empty() ? name : std::string_view(fmt::format("{}|{}", name, ns)), out.take(),
                         {id.data(), id.size()});
}

bool ClassicStream::shows(const StreamMoment& moment, StreamMode mode) const {
  return has_mode(options_.modes.empty() ? moment.scene->run->streaming.modes : options_.modes, mode);
}

void ClassicStream::write_moment(const StreamMoment& moment) {
  const Scene& scene = *moment.scene;
  if (!scene.run) {
    if (!options_.has_state_updates || moment.topic != Topic::values) return;
    return send(moment, 0, "state_update", [&](JsonWriter& out) {
      moment.write(out.begin_object().key("values"));
      out.end_object();
    });
  }
  const bool tells_of_runs = options_.has_run_modes || options_.has_lifecycle;
  if (moment.topic == (is_of_run_ ? Topic::run_queued : Topic::run_began) && tells_of_runs) {
    send(moment, 0, "metadata", [&](JsonWriter& out) {
      out.begin_object().key("run_id").text(scene.run->id.text).raw(R"("attempt":1)").end_object();
    });
  } else if (moment.topic == Topic::run_ended && tells_of_runs) {
    write_run_end(moment);
  } else if (moment.topic == Topic::subgraph_began || moment.topic == Topic::subgraph_ended) {
    if (options_.has_run_modes && shows(moment, StreamMode::lifecycle)) write_subgraph(moment);
  } else if (options_.has_run_modes && (scene.ns.empty() || scene.run->streaming.subgraphs)) {
    write_in_modes(moment);
  }
  if (options_.has_run_modes && shows(moment, StreamMode::events)) write_callbacks(moment);
}

void ClassicStream::write_run_end(const StreamMoment& moment) {
  const Conclusion& conclusion = moment.scene->conclusion;
  if (conclusion.has_begun) streamed_.clear();
  if (conclusion.error && options_.has_run_modes)
    send(moment, 0, "error", json_writer(in_band(*conclusion.error)));
  send(moment, 1, is_of_run_ ? "end" : "metadata", [&](JsonWriter& out) {
    out.begin_object().key("run_id").text(moment.scene->run->id.text);
    if (!is_of_run_) out.key("status").text("run_done");
    out.key(is_of_run_ ? "status" : "run_status").text(name_of(conclusion.status)).end_object();
  });
}

void ClassicStream::write_in_modes(const StreamMoment& moment) {
  const auto as_it_is = [&](StreamMode mode) {
    if (shows(moment, mode)) send(moment, 0, name_of(mode), [&](JsonWriter& out) { moment.write(out); });
  };
  switch (moment.topic) {
    case Topic::token: return write_token(moment);
    case Topic::inner_message:
      if (moment.scene->run->streaming.subgraphs) return;
      [[fallthrough]];
    case Topic::answer:
    case Topic::message: return write_message(moment);
    case Topic::values:
    case Topic::paused_values: return as_it_is(StreamMode::values);
    case Topic::pause: return as_it_is(StreamMode::updates);
    case Topic::custom: return as_it_is(StreamMode::custom);
    case Topic::checkpoint: return write_traced(moment, StreamMode::checkpoints, "checkpoint");
    case Topic::task: return write_traced(moment, StreamMode::tasks, "task");
    case Topic::task_result: return write_traced(moment, StreamMode::tasks, "task_result");
    case Topic::tool_called:
    case Topic::tool_answered: return write_tool(moment);
    case Topic::update:
    case Topic::cached_update:
      if (!shows(moment, StreamMode::updates)) return;
      return send(moment, 0, "updates", [&](JsonWriter& out) {
        moment.write(out.begin_object().key(moment.scene->node));
        if (moment.topic == Topic::cached_update) out.raw(R"("__metadata__":{"cached":true})");
        out.end_object();
      });
    default: return;
  }
}

/// In `mode`, and again wrapped for the debug mode.
void ClassicStream::write_traced(const StreamMoment& moment, StreamMode mode, std::string_view type) {
  if (shows(moment, mode)) send(moment, 0, name_of(mode), [&](JsonWriter& out) { moment.write(out); });
  if (!shows(moment, StreamMode::debug)) return;
  send(moment, 1, "debug", [&](JsonWriter& out) {
    out.begin_object().key("step").number(moment.scene->step).key("timestamp").text(iso_time(moment.time));
    moment.write(out.key("type").text(type).key("payload"));
    out.end_object();
  });
}

void ClassicStream::write_token(const StreamMoment& moment) {
  const Scene& scene = *moment.scene;
  const auto [message, is_new] = streamed_.try_emplace(scene.message_id);
  if (shows(moment, StreamMode::messages_tuple))
    send(moment, 0, "messages", [&](JsonWriter& out) { write_tuple(out, moment); });
  if (!shows(moment, StreamMode::messages)) return;
  if (is_new) send(moment, 1, "messages/metadata", metadata_by_id(scene));
  std::string& text = message->second;
  append_piece(text, moment.json);
  send(moment, 2, "messages/partial", [&](JsonWriter& out) {
    out.begin_array().begin_object().raw(R"("type":"ai")").key("id").text(scene.message_id);
    out.key("content").raw(text).end_object().end_array();
  });
}

/// Clients join the tuples of one id, so a message that came in tokens is not sent as a tuple again.
void ClassicStream::write_message(const StreamMoment& moment) {
  const Scene& scene = *moment.scene;
  const bool is_new = streamed_.erase(scene.message_id) == 0;
  if (is_new && shows(moment, StreamMode::messages_tuple)) {
    send(moment, 0, "messages", [&](JsonWriter& out) {
      moment.write(out.begin_array());
      out.raw(scene.message_metadata).end_array();
    });
  }
  if (!shows(moment, StreamMode::messages)) return;
  if (is_new) send(moment, 1, "messages/metadata", metadata_by_id(scene));
  send(moment, 2, "messages/complete", [&](JsonWriter& out) {
    moment.write(out.begin_array());
    out.end_array();
  });
}

void ClassicStream::write_tool(const StreamMoment& moment) {
  if (!shows(moment, StreamMode::tools)) return;
  const Json told = from_text(moment.text());
  Json event = {{"name", member(told, "name")}};
  if (moment.topic == Topic::tool_called) {
    event.update({{"event", "on_tool_start"}, {"toolCallId", told["id"]}, {"input", told["arguments"]}});
  } else {
    const bool has_failed = text_member(told, "status") == "error";
    event.update({{"event", has_failed ? "on_tool_error" : "on_tool_end"},
                  {"toolCallId", member(told, "tool_call_id")},
                  {has_failed ? "error" : "output", has_failed ? member(told, "content") : told}});
  }
  send(moment, 0, "tools", json_writer(std::move(event)));
}

void ClassicStream::write_subgraph(const StreamMoment& moment) {
  const Scene& scene = *moment.scene;
  Json event = {{"event", lifecycle_phase(moment)}, {"namespace", segments_of(scene.ns)}};
  if (scene.conclusion.error) event["error"] = in_band(*scene.conclusion.error);
  send(moment, 0, "lifecycle", json_writer(std::move(event)));
}

/// Those of subgraphs come unasked and under the same name, which is the only one that clients look for.
void ClassicStream::write_callbacks(const StreamMoment& moment) {
  StreamId id = moment.id + kFirstCallbackSlot;
  for (const Json& event : callbacks_.of(moment)) {
    if (lacks(id)) responder().send_event("events", to_text(event), std::to_string(id));
    ++id;
  }
}

Json in_band(const Error& error) { return {{"error", name_of(error.code)}, {"message", error.message}}; }

}  // namespace respool
