#include <charconv>

#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>

#include "gateway/agent_server/run_request.h"
#include "gateway/agent_server/streams/classic_stream.h"
#include "gateway/agent_server/streams/commands.h"
#include "gateway/agent_server/streams/subscription.h"
#include "gateway/agent_server/streams/thread_socket.h"
#include "gateway/agent_server/streams/wire_names.h"
#include "gateway/routes.h"

namespace respool {
namespace {

/// An error that comes before the stream has begun is the answer. The stream itself tells of any later one.
auto refusal_to(const Exchange& exchange) {
  return [responder = exchange.responder](const auto& outcome) {
    if (!outcome) responder->respond(response_for(outcome.error()));
  };
}

/// "-1" stands for the start.
Result<std::optional<StreamId>> read_last_event_id(const Exchange& exchange) {
  const std::string_view text = http::find(exchange.request.headers, "last-event-id");
  if (text.empty()) return std::optional<StreamId>();
  if (text == "-1" || text == "-") return std::optional<StreamId>(0);
  StreamId id = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), id);
  if (error == std::errc() && end == text.data() + text.size()) return std::optional(id);
  return fail(Code::invalid_argument, "Last-Event-ID must be the id of one of this thread's events, or -1");
}

/// Clients repeat the key, join the names with commas, or send a JSON list.
Json modes_in_query(const Exchange& exchange) {
  Names modes;
  for (const auto& [key, value] : exchange.request.query) {
    if (key != "stream_mode" && key != "stream_modes") continue;
    Names parts;
    boost::split(parts, value,
                 [](char c) { return std::string_view(",[]\" ").find(c) != std::string_view::npos; });
    std::erase(parts, "");
    modes.insert(modes.end(), parts.begin(), parts.end());
  }
  return modes;
}

ClassicStream::Options classic_options(const Exchange& exchange, bool cancels_on_disconnect) {
  const ThreadAddress thread = exchange.thread();
  ClassicStream::Options options{.thread_path = "/threads/" + http::url_encode(thread.id.text)};
  if (cancels_on_disconnect) options.on_disconnect = run_canceller(exchange);
  return options;
}

Result<> stream_new_run(Exchange& exchange) {
  RESPOOL_TRY(request, read_run(exchange));
  request.command.listener.follower = std::make_shared<ClassicStream>(
      exchange, classic_options(exchange, request.cancels_on_disconnect), true);
  exchange.engine.send(exchange.thread(), std::move(request.command), refusal_to(exchange));
  return {};
}

/// A run that was given no thread has one of its own id.
Result<> join_run_stream(Exchange& exchange) {
  const bool cancels_on_disconnect = exchange.query_flag("cancel_on_disconnect");
  if (cancels_on_disconnect) RESPOOL_CHECK(exchange.caller.check(Needs::writer));
  ClassicStream::Options options = classic_options(exchange, cancels_on_disconnect);
  RESPOOL_TRY(after, read_last_event_id(exchange));
  options.after = after;
  const Json query = {{"stream_mode", modes_in_query(exchange)}};
  Fields fields(query);
  options.modes = read_stream_modes(fields);
  RESPOOL_CHECK(fields.status());
  RESPOOL_TRY(run, RunId::parse(exchange.parameters.back()));
  const auto stream = std::make_shared<ClassicStream>(exchange, std::move(options), true);
  exchange.engine.send(exchange.thread(), Follow{stream, run}, refusal_to(exchange));
  return {};
}

Result<> join_thread_stream(Exchange& exchange) {
  static const Names known = {"run_modes", "lifecycle", "state_update"};
  const auto modes = modes_in_query(exchange).get<Names>();
  for (const std::string& mode : modes) {
    if (std::ranges::count(known, mode) == 0)
      return fail(Code::invalid_argument,
                  fmt::format("stream_mode cannot be \"{}\"{}", mode, hint(mode, known)));
  }
  const auto has = [&](std::string_view mode) { return std::ranges::count(modes, mode) > 0; };
  ClassicStream::Options options = classic_options(exchange, false);
  options.has_run_modes = modes.empty() || has("run_modes");
  options.has_lifecycle = has("lifecycle");
  options.has_state_updates = has("state_update");
  RESPOOL_TRY(after, read_last_event_id(exchange));
  options.after = after;
  const auto stream = std::make_shared<ClassicStream>(exchange, std::move(options), false);
  exchange.engine.send(exchange.thread(), Follow{stream}, refusal_to(exchange));
  return {};
}

Result<> subscribe_to_events(Exchange& exchange) {
  RESPOOL_TRY(filter, ChannelFilter::read(exchange.body));
  RESPOOL_TRY(after, read_last_event_id(exchange));
  if (after) filter.interest.after = after;
  const auto subscription = std::make_shared<Subscription>(exchange, std::move(filter));
  exchange.engine.send(exchange.thread(), Follow{subscription}, refusal_to(exchange));
  return {};
}

Result<> upgrade_to_socket(Exchange& exchange) {
  if (!http::asks_for_socket(exchange.request))
    return fail(Code::invalid_argument, "this is a WebSocket; for server-sent events, POST a filter here");
  open_thread_socket(exchange);
  return {};
}

/// The answer is 200 also when it is an error.
Result<> take_command(Exchange& exchange) {
  const auto reply = [responder = exchange.responder,
                      id = member(exchange.body, "id")](const Result<JsonText>& result) {
    responder->respond({.body = command_reply(id, result)});
  };
  perform_command(std::move(exchange), reply);
  return {};
}

}  // namespace

Routes stream_routes() {
  return {
      {"POST", "/threads/*/runs/stream", stream_new_run},
      {"POST", "/runs/stream", stream_new_run},
      {"GET", "/threads/*/runs/*/stream", join_run_stream},
      {"GET", "/runs/*/stream", join_run_stream},
      {"GET", "/threads/*/stream", join_thread_stream},
      {"POST", "/threads/*/commands", take_command},
      {"POST", "/threads/*/stream/events", subscribe_to_events, Needs::reader},
      {"GET", "/threads/*/stream/events", upgrade_to_socket},
  };
}

}  // namespace respool
