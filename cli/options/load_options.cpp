// The options of the subcommands that test under load.

#include <algorithm>

#include "cli/options/options.h"
#include "cli/options/subcommands.h"
#include "events/limits.h"

namespace respool::cli {
namespace {

CLI::App* add_simulator(CLI::App& app, SimulatorArguments& arguments) {
  CLI::App& group = *app.add_option_group("Simulated model");
  group.set_help_flag();
  group.add_option("--latency-ms", arguments.latency_ms, "Time to the first token (default 0)")
      ->check(between(0, 86'400'000));
  group
      .add_option("--tokens-per-second", arguments.tokens_per_second,
                  "Rate of each call (default 0: no limit)")
      ->check(between(0, 1'000'000));
  group.add_option("--reply-tokens", arguments.reply_tokens, "Length of a made-up reply (default 20)")
      ->check(between(2, 100'000));
  group.add_option("--error-rate", arguments.error_rate, "Share of calls that fail (default 0)")
      ->check(kShare);
  group.add_option("--tool-rate", arguments.tool_rate, "How often an optional tool is called (default 0)")
      ->check(kShare);
  add_path(group, "--replies", arguments.replies, "JSON file of scripted replies");
  return &group;
}

/// An option of `load` that sets the scenario's member of the same name.
template <class Value>
CLI::Option* add_member(CLI::App& app, LoadArguments& arguments, const std::string& name,
                        const std::string& help) {
  std::string key = name.substr(2);
  std::ranges::replace(key, '-', '_');
  const auto set = [&arguments, key](const Value& value) { arguments.overrides[key] = value; };
  return app.add_option_function<Value>(name, set, help);
}

void add_load_shape(CLI::App& app, LoadArguments& arguments) {
  app.option_defaults()->group("How many, and when");
  add_member<std::int64_t>(app, arguments, "--users", "Users at once (default 64, or as many as needed)")
      ->check(between(1, 1'000'000));
  add_member<std::int64_t>(app, arguments, "--turns", "Turns of each user (default 200)")->check(kCount);
  add_member<double>(app, arguments, "--duration", "Seconds for which turns start")->check(kAmount);
  add_member<double>(app, arguments, "--think", "Mean seconds that a user waits after an answer")
      ->check(kAmountOrZero);
  add_member<double>(app, arguments, "--ramp", "Seconds over which the load rises")->check(kAmountOrZero);
  add_member<double>(app, arguments, "--rate", "Start this many turns a second, answered or not")
      ->check(kAmount);
  app.add_flag_callback(
      "--find-rate", [&arguments] { arguments.overrides["find_rate"] = true; },
      "Search for the highest rate that meets the limits");
  add_member<double>(app, arguments, "--speed", "Play at this many times the recorded pace")->check(kAmount);
}

void add_load_content(CLI::App& app, LoadArguments& arguments) {
  app.option_defaults()->group("What users do");
  add_path(app, "--scenario", arguments.scenario, "TOML or JSON file with a mix of activities; options win");
  add_member<std::string>(app, arguments, "--graph", "Graph to run (default echo)")->check(kNotEmpty);
  add_member<std::string>(app, arguments, "--stream", "Stream each run instead of waiting for it")
      ->check(CLI::IsMember({"values", "updates", "messages-tuple", "messages", "custom"}));
  add_member<std::int64_t>(app, arguments, "--turns-per-thread", "Turns before a new thread (default 10)")
      ->check(kCount);
  auto* bytes =
      add_member<std::int64_t>(app, arguments, "--message-bytes", "Size of generated text (default 200)");
  bytes->check(between(1, kMaxBodyBytes));
  auto* file = add_path(app, "--conversations", arguments.conversations,
                        R"(JSON Lines file of {"messages": [...]} to play)");
  file->excludes(bytes);
  auto* recorded =
      app.add_option("--recorded", arguments.recorded, "Play the threads of this URL or data folder");
  recorded->check(kNotEmpty)->excludes(bytes, file);
  app.add_option("--recorded-threads", arguments.recorded_threads, "How many of its newest (default 100)")
      ->check(between(1, 1'000'000))
      ->needs(recorded);
}

void add_load_results(CLI::App& app, LoadArguments& arguments) {
  app.option_defaults()->group("Results");
  add_path(app, "--html", arguments.html, "Write a report with plots here");
  add_path(app, "--acks", arguments.acks, "Write a JSON line here for each acknowledged run; implies --keep");
  app.add_flag("--keep", arguments.keep, "Leave what the users wrote on the server");
  add_member<std::string>(app, arguments, "--check", "What proves that a turn was kept (default messages)")
      ->check(CLI::IsMember({"messages", "runs"}));
  add_member<double>(app, arguments, "--max-p50-ms", "Fail over this median latency")->check(kAmount);
  add_member<double>(app, arguments, "--max-p99-ms", "Fail over this p99 latency")->check(kAmount);
  add_member<double>(app, arguments, "--max-first-token-ms", "Fail over this p99 time to first token")
      ->check(kAmount);
  add_member<double>(app, arguments, "--min-rate", "Fail under this many turns a second")->check(kAmount);
  add_member<double>(app, arguments, "--max-error-rate", "Fail over this share of errors (default 0)")
      ->check(kShare);
}

void describe_load(CLI::App& app, LoadArguments& arguments) {
  app.description("Play many users at once, check that nothing was lost, and clean up");
  add_client(app, arguments.client, "Data folder to open instead (default: a temporary one)");
  app.add_flag("--yes", arguments.yes, "Do not ask before real models or tools may be called");
  app.add_option("--timeout", arguments.client.timeout_seconds,
                 "Seconds of silence that fail a request (default 900)")
      ->check(kAmount);
  add_local_settings(app, arguments.settings);
  for (CLI::Option* option : add_simulator(app, arguments.simulator)->get_options())
    option->excludes(app.get_option("--url"))->excludes(app.get_option("--data"));
  add_load_shape(app, arguments);
  add_load_content(app, arguments);
  add_load_results(app, arguments);
  app.footer(
      "Examples:\n  respool load\n  respool load --graph chatbot --stream messages-tuple --latency-ms 300 "
      "--turns 10\n"
      "  respool load --url http://127.0.0.1:8123 --users 1000 --think 10 --duration 60 --html load.html\n"
      "  respool load --url http://127.0.0.1:8123 --find-rate --max-p99-ms 50\n"
      "  respool load --url http://127.0.0.1:8123 --conversations chats.jsonl --json");
}

void describe_simulate_model(CLI::App& app, SimulateModelArguments& arguments) {
  app.description("Serve made-up chat completions, for tests and load");
  app.add_option("--host", arguments.host, "Address (default 127.0.0.1)")->check(kNotEmpty);
  app.add_option("--port", arguments.port, "Port (default 8124); 0 picks a free one")->check(kPort);
  add_simulator(app, arguments.simulator);
  app.footer("Example:\n  respool simulate-model --latency-ms 500 --tokens-per-second 50");
}

}  // namespace

void add_load_commands(Subcommands& commands) {
  commands.add("load", describe_load, play_load);
  commands.add("simulate-model", describe_simulate_model, simulate_model);
}

}  // namespace respool::cli
