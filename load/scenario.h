#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "events/fields.h"

namespace respool::load {

enum class Action : std::uint8_t {
  chat,
  stream,
  history,
  store_put,
  store_get,
  store_search,
  memory_add,
  memory_search,
  extract,
  request,
};
BOOST_DESCRIBE_ENUM(Action, chat, stream, history, store_put, store_get, store_search, memory_add,
                    memory_search, extract, request)

/// What proves that a thread's turns were kept: its human messages, or its count of successful runs.
enum class Proof : std::uint8_t { messages, runs };
BOOST_DESCRIBE_ENUM(Proof, messages, runs)

/// One thing that a user may do in a turn. In `input`, `path` and `body`, {{text}} and {{user}} are filled
/// in.
struct Activity {
  std::string name;
  Action action = Action::chat;
  double weight = 1;

  std::string graph = "echo";  // this and the next three: chat and stream
  std::string stream_mode;
  std::string input;  // JSON; empty for one human message
  Proof proof = Proof::messages;

  bool infers = true;  // memory_add
  Json schema;         // extract

  std::string method;  // this and the next two: request
  std::string path;
  std::string body;

  bool runs_graph() const { return action == Action::chat || action == Action::stream; }
};

/// A load that passes one of these fails. So does one that loses anything.
struct Thresholds {
  std::optional<double> max_p50_ms;
  std::optional<double> max_p99_ms;
  std::optional<double> max_first_token_ms;  // at the 99th percentile
  std::optional<double> min_rate;
  double max_error_rate = 0;
};

/// The shape of a load. Times are in seconds, and what is unset has a default that depends on the rest.
struct Scenario {
  std::optional<std::size_t> users;
  std::optional<std::size_t> turns;  // of each user
  std::optional<std::size_t> turns_per_thread;
  std::size_t message_bytes = 200;
  std::optional<double> duration;
  std::optional<double> rate;   // turns that start each second, whatever the server does
  std::optional<double> speed;  // play conversations at this many times their recorded pace
  std::optional<double> ramp;
  double think = 0;
  bool finds_rate = false;
  std::vector<Activity> mix = {{.name = "chat"}};
  Thresholds thresholds;

  /// For how long turns start at a fixed rate.
  double arrival_seconds() const { return duration.value_or(ramp.value_or(0) + 10); }
  /// The first activity of the mix that writes what `reading` reads, or nullptr if it needs none or has none.
  const Activity* writer_for(const Activity& reading) const;
  /// Whether it only runs `echo` and reads its threads, which costs nothing on any server.
  bool is_only_echo() const;
};

/// Reads the members of a scenario file, which docs/load-testing.md lists.
Result<Scenario> read_scenario(Fields fields);

}  // namespace respool::load
