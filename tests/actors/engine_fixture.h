#pragma once

#include <atomic>
#include <thread>

#include <gmock/gmock.h>

#include "actors/engine.h"
#include "graph/builder.h"
#include "load/simulator/simulator.h"
#include "tests/support/temporary_folder.h"

namespace respool {

inline Json operator""_j(const char* text, std::size_t size) { return from_text({text, size}); }

/// A builder with the list channel "log", which `says` appends to.
inline GraphBuilder logging_graph(const std::string& name = "g") {
  return GraphBuilder(name).channel("log", Reducer::append);
}

inline Json logged(const Json& entry) { return {{"log", Json::array({entry})}}; }

inline auto says(const std::string& entry) {
  return [entry](const State& /*state*/) { return logged(entry); };
}

inline auto asks(const std::string& question) {
  return [question](const State& /*state*/, Runtime& runtime) {
    return logged({question, runtime.interrupt(question)});
  };
}

template <class Condition>
void wait_until(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("a condition never came true");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

/// An engine on a real folder, running the graph "g" on the thread "t".
class EngineTest : public testing::Test {
 protected:
  void deploy(const GraphBuilder& graph) {
    options_.graphs = {must(graph.compile())};
    restart();
  }

  void restart() {
    engine_.reset();
    engine_ = must(Engine::open(options_));
  }

  /// The labelled simulator: it shows that calls are made and recorded, and nothing about a real model.
  void use_simulated_model(load::SimulatorOptions options = {}) {
    simulator_ = must(load::Simulator::start(options));
    options_.models["default"] = {.base_url = simulator_->url(), .model = "simulated"};
  }

  Result<Json> try_run(StartRun command, const std::string& thread = "t") {
    command.graph = "g";
    return engine_->invoke(thread, std::move(command));
  }

  Json run(StartRun command, const std::string& thread = "t") {
    return must(try_run(std::move(command), thread));
  }
  Json start(const std::string& thread = "t") { return run({.input = Json::object()}, thread); }

  RunId start_in_background(StartRun command = {.input = Json::object()}) {
    command.graph = "g";
    command.waits = false;
    return must(engine_->ask(thread_, std::move(command))).id;
  }

  template <class Query>
  Json read(Query query, const std::string& thread = "t") {
    return from_text(must(engine_->ask(ThreadAddress{{thread}}, std::move(query))));
  }

  Json state() { return read(GetState()); }
  Json history() { return read(GetHistory{.limit = 1000}); }

  void TearDown() override { engine_.reset(); }

  const ThreadAddress thread_{{"t"}};
  std::atomic<int> calls_ = 0;
  TemporaryFolder folder_;
  std::unique_ptr<load::Simulator> simulator_;
  EngineOptions options_{.data = folder_.path()};
  std::unique_ptr<Engine> engine_;
};

}  // namespace respool
