// The options of the subcommands that talk to, read and replay threads.

#include "cli/options/options.h"
#include "cli/options/subcommands.h"
#include "cli/replay/arguments.h"
#include "events/limits.h"

namespace respool::cli {
namespace {

void describe_chat(CLI::App& app, ChatArguments& arguments) {
  app.description("Talk to a graph in the terminal");
  add_client(app, arguments.client);
  app.add_option("--graph", arguments.graph, "Graph to run (default chatbot, or echo if no model is set)");
  app.add_option("--thread", arguments.thread, "Thread to continue or create (default: a new one)");
  app.add_option("--user", arguments.user, "Whose memory the graph uses (default me)")->check(kNotEmpty);
  add_local_settings(app, arguments.settings);
  app.footer(
      "Examples:\n  respool chat --graph profile --user ada\n  echo Hello | respool chat --thread trip");
}

CLI::App* add_run_filter(CLI::App& app, RunFilter& filter) {
  CLI::App& group = *app.add_option_group("Which runs");
  group.set_help_flag();
  const auto add = [&](const char* name, std::string& value, const char* help) {
    return group.add_option(name, value, help)->check(kNotEmpty);
  };
  add("--user", filter.user, "Of this user");
  add("--thread", filter.thread, "On this thread");
  auto* since =
      add("--since", filter.since, "From a time: tuesday, 36h, 7d, 2027-01-05, 2027-01-05T14:30:00Z");
  auto* until = add("--until", filter.until, "Before a time");
  add("--on", filter.on, "On one local day: yesterday, tuesday, 2027-01-05")->excludes(since, until);
  add("--text", filter.text, "In which this was said, by anyone, in any case");
  add("--graph", filter.graph, "Of this graph");
  add("--graph-version", filter.graph_version, "Of this version of it");
  add("--status", filter.status, "pending, running, success, error or interrupted");
  add("--error", filter.error, "That failed with this in the error's code or message");
  return &group;
}

void describe_runs(CLI::App& app, RunsArguments& arguments) {
  app.description("Find runs across threads, newest first");
  add_client(app, arguments.client);
  app.add_option("--limit", arguments.limit, "How many to list (default 30)")->check(kCount);
  add_run_filter(app, arguments.filter);
  app.footer(
      "Examples:\n  respool runs --user ada --on tuesday --text refund\n  respool runs --status error "
      "--since 24h");
}

void add_recording(CLI::App& app, ThreadArguments& arguments) {
  auto* thread =
      app.add_option("thread", arguments.thread, "Thread id, or an export whose name ends in .jsonl");
  add_path(app, "--file", arguments.file, "An export by any other name")->excludes(thread->check(kNotEmpty));
  add_client(app, arguments.client);
}

void describe_history(CLI::App& app, HistoryArguments& arguments) {
  app.description("List a thread's checkpoints, read its steps, or compare two states");
  add_recording(app, arguments);
  auto* run = app.add_option("--run", arguments.run, "Show this run step by step")->check(kNotEmpty);
  auto* steps = app.add_flag("--steps", arguments.steps, "Show every run step by step");
  auto* full = app.add_flag("--full", arguments.full, "With whole prompts and texts");
  auto* diff = app.add_option("--diff", arguments.diff, "Compare two checkpoints, or one with the latest");
  diff->expected(1, 2)->check(kNotEmpty)->excludes(run, steps, full);
  auto* limit = app.add_option("--limit", arguments.limit, "How many checkpoints to list (default 30)");
  limit->check(kCount)->excludes(run, steps, full, diff);
  app.footer("Examples:\n  respool history trip --url http://127.0.0.1:8123\n  respool history trip --steps");
}

CLI::Option* add_live_replay(CLI::App& app, ReplayArguments& arguments) {
  CLI::App& group = *app.add_option_group("Fork with real model calls");
  group.set_help_flag();
  auto* live = group.add_flag("--live", arguments.live, "Go on from --from, or from the start of --run");
  group.add_option("--from", arguments.from, "The checkpoint to fork at")->check(kNotEmpty)->needs(live);
  group.add_option("--update", arguments.update, "JSON to write to the state first")->needs(live);
  group.add_option("--resume", arguments.resume, "JSON that answers the question asked there")->needs(live);
  group.add_option("--model", arguments.model, "A model of the settings, or of the default service")
      ->needs(live);
  auto* allow = group.add_option("--allow", arguments.allow, "A tool that may really run; may be repeated");
  allow->allow_extra_args(false)->needs(live);
  return live;
}

CLI::Option* add_regression(CLI::App& app, ReplayArguments& arguments) {
  CLI::App& group = *app.add_option_group("Regression test");
  group.set_help_flag();
  auto* all = group.add_flag("--all", arguments.all, "Replay every run that matches");
  group.add_option("--jobs", arguments.jobs, "Threads at once (default 8)")
      ->check(between(1, 256))
      ->needs(all);
  add_path(group, "--junit", arguments.junit, "Write JUnit XML here")->needs(all);
  group.add_flag("--allow-skipped", arguments.allow_skipped, "Pass though some threads cannot be replayed")
      ->needs(all);
  for (CLI::Option* option : add_run_filter(app, arguments.filter)->get_options()) option->needs(all);
  return all;
}

void describe_replay(CLI::App& app, ReplayArguments& arguments) {
  app.description("Run today's graph on what a thread recorded, and report the first difference");
  add_recording(app, arguments);
  add_settings(app, arguments.settings);
  auto* run = app.add_option("--run", arguments.run, "Only this run")->check(kNotEmpty);
  app.add_option("--with-graph", arguments.with_graph, "A graph to use in place of the recorded one");
  app.add_option("--context", arguments.context, "JSON or @FILE, for the runs that had runtime context");
  app.add_option("--secrets", arguments.secrets, "Likewise, for the secrets in their `configurable`");
  auto* step = app.add_flag("--step", arguments.step, "Walk it one step at a time")->excludes("--json");
  auto* keep_going = app.add_flag("--keep-going", arguments.keep_going, "Report every step that differs");
  app.add_flag("--full", arguments.full, "Show whole prompts and texts");
  auto* live = add_live_replay(app, arguments)->excludes(step, keep_going);
  add_regression(app, arguments)
      ->excludes(live, run, step, keep_going, app.get_option("thread"), app.get_option("--file"));
  app.footer(R"(Examples:
  respool replay trip --graphs graphs
  respool replay trip.jsonl --graphs graphs --step
  respool replay trip --graphs graphs --live --from CHECKPOINT --model gpt-4o-mini
  respool replay --all --since 7d --url http://127.0.0.1:8123 --graphs graphs --junit replay.xml)");
}

void describe_export(CLI::App& app, ExportArguments& arguments) {
  app.description("Write a thread with the memory that it read, or all of a user's data, as JSON Lines");
  auto* thread = app.add_option("thread", arguments.thread, "Thread id")->check(kNotEmpty);
  app.add_option("--user", arguments.user, "This user's data instead")->check(kNotEmpty)->excludes(thread);
  add_client(app, arguments.client);
  add_local_settings(app, arguments.settings);
  add_path(app, "-o,--output", arguments.output, "The file to write (default: standard output)");
  app.footer("Examples:\n  respool export trip -o trip.jsonl\n  respool export --user ada -o ada.jsonl");
}

void describe_import(CLI::App& app, ImportArguments& arguments) {
  app.description("Store an exported thread, or the memories that Mem0's get_all returned");
  add_path(app, "file", arguments.file, "The file, or - for standard input")->required();
  add_client(app, arguments.client);
  app.add_option("--thread", arguments.thread, "Store it under another id")->check(kNotEmpty);
  add_local_settings(app, arguments.settings);
  app.footer("Examples:\n  respool import trip.jsonl\n  respool import mem0.json");
}

void describe_events(CLI::App& app, EventsArguments& arguments) {
  app.description("Print the events of a thread or a namespace, oldest first");
  auto* thread = app.add_option("thread", arguments.thread, "Thread id");
  app.add_option("--namespace", arguments.memory_namespace,
                 "A memory namespace instead, its labels joined by dots")
      ->excludes(thread);
  add_client(app, arguments.client);
  app.add_option("--after", arguments.after, "Start after this sequence number")
      ->check(between(0, INT64_MAX));
  app.add_flag("--follow", arguments.follow, "Go on printing events as they happen");
  app.footer(
      "Examples:\n  respool events trip\n  respool events --namespace memory.ada --follow --url "
      "http://127.0.0.1:8123");
}

}  // namespace

void add_thread_commands(Subcommands& commands) {
  commands.add("chat", describe_chat, chat);
  commands.add("runs", describe_runs, list_runs);
  commands.add("history", describe_history, history);
  commands.add("replay", describe_replay, replay);
  commands.add("export", describe_export, export_thread);
  commands.add("import", describe_import, import_file);
  commands.add("events", describe_events, events);
}

}  // namespace respool::cli
