// Serves the graphs that tests/differential/graphs.py describes: `spec_server SPECS.json`.
// reference.py builds the same descriptions on LangGraph, function for function.

#include <csignal>
#include <fstream>
#include <iostream>

#include <boost/crc.hpp>

#include "gateway/service.h"
#include "graph/builder.h"

namespace respool {
namespace {

constexpr std::size_t kGrownBytes = 1500;
constexpr std::uint32_t kNumbers = 1000;

/// Depends on all that a node or router has seen, so that any difference in that shows in what it does.
struct Roll {
  explicit Roll(const Json& seen) {
    const std::string text = to_text(seen);
    boost::crc_32_type crc;
    crc.process_bytes(text.data(), text.size());
    number = crc.checksum() % kNumbers;
    has_grown = text.size() > kGrownBytes;
  }

  Json filled(Json pattern) const {
    if (pattern == "$number") return number;
    if (pattern == "$text") return std::to_string(number);
    if (pattern.is_structured()) {
      for (Json& part : pattern) part = filled(part);
    }
    return pattern;
  }

  Json pick(const Json& cases) const { return filled(cases[has_grown ? 0 : number % cases.size()]); }

  std::uint32_t number = 0;
  bool has_grown = false;
};

Destinations destinations_of(const Json& targets) {
  Destinations destinations;
  for (const Json& target : targets) {
    destinations.push_back(target.is_string() ? Destination(target.get<std::string>())
                                              : send(target["node"], target["input"]));
  }
  return destinations;
}

Command run_node(const Json& node, const State& state, Runtime& runtime) {
  Json seen = Json::array({node["salt"], state.to_json()});
  if (node["counts_steps"] == true && !state.has("sent")) seen.push_back(runtime.remaining_steps());
  for (int i = 0; i < node["questions"]; ++i) seen.push_back(runtime.interrupt(Roll(seen).number));
  if (node["fails"] == true && member(runtime.config(), "failing") == true)
    throw std::runtime_error("told to fail");
  const Json chosen = Roll(seen).pick(node["cases"]);
  return {chosen["update"], destinations_of(chosen["goto"]), chosen["to_parent"]};
}

Destinations route(const Json& router, const State& state) {
  Json seen = Json::array({router["salt"]});
  for (const std::string channel : router["reads"]) seen.push_back(state.get(channel));
  return destinations_of(Roll(seen).pick(router["cases"]));
}

Json mix(const Json& current, const Json& written) {
  return (current.get<std::int64_t>() * 31 + written.get<std::int64_t>()) % 1'000'003;
}

void add_channel(GraphBuilder& builder, const std::string& name, const std::string& kind) {
  static const std::map<std::string, Reducer> reducers = {{"last_value", Reducer::last_value},
                                                          {"ephemeral", Reducer::ephemeral},
                                                          {"append", Reducer::append},
                                                          {"messages", Reducer::messages},
                                                          {"sum", Reducer::sum},
                                                          {"merge", Reducer::merge}};
  if (kind == "custom") {
    builder.channel(name, mix, Json(0));
  } else if (kind == "custom_unset") {
    builder.channel(name, mix);
  } else {
    builder.channel(name, reducers.at(kind));
  }
}

/// The graph refers to `spec`, which must outlive it.
Graph build(const Json& spec) {
  GraphBuilder builder(spec["name"]);
  for (const auto& channel : spec["channels"].items()) add_channel(builder, channel.key(), channel.value());
  builder.private_channels(spec["private"]).input(spec["input"]).output(spec["output"]);
  for (const Json& node : spec["nodes"]) {
    const NodeOptions options{
        .reads = node["reads"].get<Names>(), .defer = node["defer"], .quick = node["quick"]};
    if (node.contains("subgraph")) {
      builder.subgraph(node["name"], build(node["subgraph"]), options);
    } else {
      builder.node(node["name"], std::bind_front(run_node, std::cref(node)), options);
    }
  }
  for (const Json& edge : spec["edges"]) builder.edge(edge["from"], edge["to"]);
  for (const Json& barrier : spec["barriers"]) builder.barrier(barrier["from"], barrier["to"]);
  for (const Json& router : spec["routers"])
    builder.conditional_edge(router["from"], std::bind_front(route, std::cref(router)));
  auto graph =
      builder.interrupt_before(spec["interrupt_before"]).interrupt_after(spec["interrupt_after"]).compile();
  if (!graph) throw std::runtime_error(graph.error().message);
  return std::move(*graph);
}

void serve(const Json& specs) {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);

  ServiceOptions options{.port = 0};
  for (const Json& spec : specs) options.engine.graphs.push_back(build(spec));
  const auto service = Service::start(std::move(options));
  if (!service) throw std::runtime_error(service.error().message);
  std::cout << "The spec server is serving on " << (*service)->url() << '\n' << std::flush;
  int received = 0;
  sigwait(&stop, &received);
}

}  // namespace
}  // namespace respool

int main(int count, char** arguments) try {
  if (count != 2) throw std::runtime_error("usage: spec_server SPECS.json");
  respool::serve(respool::Json::parse(std::ifstream(arguments[1])));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
