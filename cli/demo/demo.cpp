// A throw-away server, filled from the sample beside this file.

#include <map>

#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/process.h"
#include "cli/target.h"
#include "cli/terminal.h"
#include "events/toml_file.h"
#include "graph/files/load.h"
#include "load/simulator/simulator.h"

namespace respool::cli {
namespace {

constexpr const char* kSampleFile = "sample.toml";  // the others are graphs

// Slow enough to watch an answer arrive, and quick enough to fill the server in a few seconds.
constexpr std::chrono::milliseconds kDemoLatency{20};
constexpr unsigned kDemoTokensPerSecond = 150;

/// Put here by cmake/embed.cmake.
const std::map<std::string, std::string_view> kDemoFiles = {
#include "embedded_files.inc"
};

Result<> add_demo_graphs(EngineOptions& engine) {
  for (const auto& [name, text] : kDemoFiles) {
    if (name == kSampleFile) continue;
    RESPOOL_TRY(graph, parse_graph_file(name, text));
    engine.graphs.push_back(std::move(graph));
  }
  return {};
}

void add_demo_tools(Fields tools, EngineOptions& engine) {
  for (const std::string& name : tools.keys()) {
    Fields tool = tools.child(name);
    const auto call = [result = to_text(tool.object("result"))](
                          const Json& /*arguments*/, const std::string& /*key*/) { return result; };
    engine.functions[name] = {{tool.text("description"), tool.object("parameters"), true}, call};
  }
}

/// Through the HTTP API, as an application would. A turn that fails is part of the sample.
Result<> play_turns(const std::string& url, std::vector<Fields> turns) {
  RESPOOL_TRY(client, http::Client::open({url}));
  std::map<std::string, Json> before_last_turn;
  for (Fields& turn : turns) {
    const std::string path = thread_path(turn.text("thread"));
    Json run = {{"assistant_id", turn.text("graph", "concierge")}, {"if_not_exists", "create"}};
    run["config"]["configurable"]["user_id"] = turn.text("user");
    if (turn.has("answer")) {
      run["command"]["resume"] = turn.any("answer");
    } else if (turn.has("instead")) {
      run["input"]["messages"] = turn.text("instead");
      run["checkpoint"] = before_last_turn[path];
    } else {
      run["input"]["messages"] = turn.text("says");
      before_last_turn[path] =
          member(client->json({.target = path + "/state"}).value_or(Json()), "checkpoint");
    }
    RESPOOL_CHECK(client->json({"POST", path + "/runs/wait", to_text(run)}));
  }
  return {};
}

}  // namespace

Result<> demo(const DemoArguments& arguments) {
  StopSignal stop;
  RESPOOL_TRY(file, parse_source_file(kSampleFile, kDemoFiles.at(kSampleFile)));
  Fields sample(file.json);
  load::SimulatorOptions scripted{.latency = kDemoLatency, .tokens_per_second = kDemoTokensPerSecond};
  scripted.replies.script = load::read_reply_rules(sample);
  RESPOOL_TRY(model, load::Simulator::start(std::move(scripted)));

  ServiceOptions options{.port = arguments.port};
  options.engine.models[kDefaultModel] = {.base_url = model->url(),
                                          .model = std::string(load::kSimulatedModel)};
  add_demo_tools(sample.child("tools"), options.engine);
  RESPOOL_CHECK(sample.status());
  RESPOOL_CHECK(add_demo_graphs(options.engine));
  RESPOOL_TRY(service, Service::start(std::move(options)));
  RESPOOL_CHECK(play_turns(service->url(), sample.children("turns")));

  print(fmt::format(
      "The demo is serving on {}\n"
      "Open that address in a browser. The model is scripted: no real one is called, and no key is needed.\n"
      "Nothing is kept. Ctrl-C stops it.\n",
      service->url()));
  stop.wait();
  return {};
}

}  // namespace respool::cli
