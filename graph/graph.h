#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "events/time.h"
#include "graph/state.h"

// A graph's definition. graph/builder.h makes and checks one.
namespace respool {

class Runtime;

inline constexpr const char* kStart = "__start__";
inline constexpr const char* kEnd = "__end__";

using Names = std::vector<std::string>;

/// How a channel takes the writes of one step, in the order of their tasks.
enum class Reducer : std::uint8_t {
  last_value,  // one write a step
  ephemeral,   // likewise, and gone after the next step
  append,      // lists, joined
  messages,    // as LangGraph's add_messages
  sum,         // numbers, added
  merge,       // objects; a later member replaces an earlier one
  custom,
};
BOOST_DESCRIBE_ENUM(Reducer, last_value, ephemeral, append, messages, sum, merge, custom)

struct Channel {
  Reducer reducer = Reducer::last_value;
  std::function<Json(Json current, const Json& written)> custom;
  /// The value before any write. Without one, a custom reducer's first write is stored as it is.
  std::optional<Value> initial;
};

/// A node to run next. With `arg` it is a Send: one more task, which gets `arg` in place of the state.
struct Destination {
  // NOLINTBEGIN(google-explicit-constructor): a name reads as a destination
  Destination(const char* node) : node(node) {}
  Destination(std::string node) : node(std::move(node)) {}
  // NOLINTEND(google-explicit-constructor)

  std::string node;
  Blob arg;
};
using Destinations = std::vector<Destination>;

inline Destination send(std::string node, const Json& arg) {
  Destination destination(std::move(node));
  destination.arg = blob_of(arg);
  return destination;
}

/// A write that replaces a channel's value, skipping its reducer.
inline Json overwrite(Json value) { return Json::object({{"__overwrite__", std::move(value)}}); }

/// All that a node can return.
struct Command {
  Json update;             // null, or what changed by channel
  Destinations go_to;      // besides the node's edges
  bool to_parent = false;  // ends this subgraph, and stands as the result of its node in the parent
};

using NodeFunction = std::function<Command(const State&, Runtime&)>;
using Router = std::function<Destinations(const State&, Runtime&)>;

struct RetryPolicy {
  std::uint32_t max_attempts = 3;
  Duration initial_interval = std::chrono::milliseconds(500);
  double backoff_factor = 2;
  Duration max_interval = std::chrono::seconds(128);
  bool jitter = true;  // adds up to a second
  /// By default, all but mistakes that would only recur, such as a bad update or a refused request.
  std::function<bool(const Error&)> retry_on;
};

struct CachePolicy {
  std::optional<Duration> ttl;
};

struct NodeOptions {
  std::optional<Names> reads;  // by default every channel that is not private
  Names destinations;          // where its commands may go, for checks and drawings
  bool defer = false;          // once triggered, it waits until nothing else is due
  /// Runs on the thread's actor, saving two hops. Only for a node that never blocks and takes microseconds.
  bool quick = false;
  std::optional<RetryPolicy> retry;
  std::optional<Duration> timeout;  // of each attempt
  std::optional<CachePolicy> cache;
};

struct ConditionalEdge {
  Router route;
  Names destinations;  // for checks and drawings; empty if unknown
};

struct Graph;

struct Node {
  std::string name;
  NodeFunction run;  // unless it is a subgraph or the start
  std::shared_ptr<const Graph> subgraph;
  NodeOptions options;  // `reads` is always set
  Names edges;
  std::vector<ConditionalEdge> conditional_edges;
};

/// `to` runs once every node of `from` has.
struct Barrier {
  Names from;
  std::string to;
};

struct Graph {
  std::string name;
  std::string version;
  std::map<std::string, Channel, std::less<>> channels;
  Names input;                                     // the channels that a run's input may write
  Names output;                                    // the channels of a run's result
  std::map<std::string, Node, std::less<>> nodes;  // kStart among them
  std::vector<Barrier> barriers;
  Names interrupt_before;
  Names interrupt_after;
  bool is_hosted = false;  // a Python worker has its code, and nothing is known of it here but its name

  /// Null if there is none.
  const Node* find_node(std::string_view node) const;
  /// Less kStart.
  Names node_names() const;
  /// The subgraph whose checkpoints are in the namespace `ns`, or null.
  const Graph* at_namespace(std::string_view ns) const;
};

/// Those of `channels` that `names` lists.
Channels select(const Channels& channels, const Names& names);

}  // namespace respool
