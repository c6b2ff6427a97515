#pragma once

#include <span>

#include "events/thread_events.h"
#include "graph/graph.h"

namespace respool {

/// Checks an update (null, or values by channel) and gives it the form in which it is logged. Messages get
/// their ids here, so that every later reading of the write agrees. An unknown channel is an error.
Result<Writes> to_writes(const Graph& graph, const Json& update, Stamp& stamp);

/// The same for a run's input. Members outside the graph's input are left out, unless all of them are.
Result<Writes> to_input_writes(const Graph& graph, const Json& input, Stamp& stamp);

/// Values of one graph, written to those channels of another that `names` lists.
Result<Writes> to_writes(const Graph& graph, const Graph& source, const Channels& values, const Names& names,
                         Stamp& stamp);

/// Gives absent channels their initial values.
void initialise(const Graph& graph, ChannelEditor& state);

/// Reduces the writes of one step, given task by task in their order.
Result<> reduce(const Graph& graph, ChannelEditor& state, std::span<const Writes* const> tasks);

/// Clears the ephemeral channels, as each step does before its writes apply.
void expire_ephemerals(const Graph& graph, ChannelEditor& state);

}  // namespace respool
