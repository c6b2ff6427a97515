// A program that links Respool, adds a graph of its own, calls it in process and then serves it.
//
//   build/tally         calls the graph twice on one thread
//   build/tally 8123    then serves it, as assistant "tally", until Enter is pressed

#include <iostream>

#include "gateway/service.h"
#include "graph/builder.h"

using namespace respool;

static Result<> run(const char* port) {
  const auto count_letters = [](const State& state, Runtime& runtime) {
    runtime.write({{"name", "counting"}, {"payload", state.get("word")}});  // to the custom stream
    return Json{{"letters", state.get("word").get<std::string>().size()}};
  };
  RESPOOL_TRY(tally, GraphBuilder("tally")
                         .channel("word")
                         .channel("letters", Reducer::sum)
                         .node("count", count_letters)
                         .edge(kStart, "count")
                         .compile());

  ServiceOptions options{.engine = {.graphs = {tally}}};  // set .data to a folder to keep the threads
  options.port = port ? std::stoi(port) : 0;
  RESPOOL_TRY(service, Service::start(options));

  for (const char* word : {"spool", "thread"}) {
    RESPOOL_TRY(output, service->engine().invoke("words", {.graph = "tally", .input = {{"word", word}}}));
    std::cout << output << '\n';
  }
  if (!port) return {};
  std::cout << "Serving on " << service->url() << '\n' << std::flush;
  std::cin.get();
  return {};
}

int main(int argc, char** argv) {
  const Result<> outcome = run(argc > 1 ? argv[1] : nullptr);
  if (!outcome) std::cerr << outcome.error().message << '\n';
  return outcome ? 0 : 1;
}
