#include "cli/command_line.h"

#include <algorithm>
#include <exception>
#include <functional>
#include <map>
#include <memory>

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "cli/memory.h"
#include "cli/process.h"
#include "cli/replay/arguments.h"
#include "cli/terminal.h"
#include "events/limits.h"

namespace respool::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

// CLI11 would let "-1" wrap around in an unsigned type, so ranges are checked as signed numbers.
CLI::Validator between(std::int64_t lowest, std::int64_t highest) {
  return CLI::Range(lowest, highest).description("");
}

const CLI::Validator kPort = between(0, 65535);
const CLI::Validator kCount = between(1, 1'000'000'000);
const CLI::Validator kShare = CLI::Range(0.0, 1.0).description("");
const CLI::Validator kAmount = CLI::Range(0.001, 1e7).description("");
const CLI::Validator kAmountOrZero = CLI::Range(0.0, 1e7).description("");
const CLI::Validator kNotEmpty(
    [](const std::string& text) { return text.empty() ? "must not be empty" : ""; }, "");

/// An option that names a file or a folder. CLI11's own conversion to a path stops at the first space.
template <class Path>
CLI::Option* add_path(CLI::App& app, const std::string& name, Path& path, const std::string& help) {
  const auto set = [&path](const std::string& text) { path = text; };
  return app.add_option_function<std::string>(name, set, help)->type_name("PATH")->check(kNotEmpty);
}

void add_settings(CLI::App& app, SettingsArguments& arguments) {
  add_path(app, "--config", arguments.config, "Settings file (default ./respool.toml, if it exists)");
  add_path(app, "--graphs", arguments.graphs, "Folder of graph files to load");
}

void add_client(CLI::App& app, ClientArguments& arguments,
                const std::string& data_help = "Data folder to open instead (default ./respool-data)") {
  auto* url =
      app.add_option("--url", arguments.url, "A running server; its key is read from RESPOOL_API_KEY");
  url->check(kNotEmpty);
  add_path(app, "--data", arguments.data, data_help)->excludes(url);
  app.add_option("--space", arguments.space, "The space to work in (default: the key's)")->check(kNotEmpty);
  app.add_option("--as-user", arguments.as_user, "Work in the space of this token's user")->check(kNotEmpty);
  app.add_flag("--json", arguments.json, "Print JSON, one object a line");
}

/// For a client that runs graphs: a running server has its own settings.
void add_local_settings(CLI::App& app, SettingsArguments& arguments) {
  add_settings(app, arguments);
  app.get_option("--url")->excludes("--config", "--graphs");
}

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

void describe_serve(CLI::App& app, ServeArguments& arguments) {
  app.description("Run the server");
  auto* data =
      add_path(app, "--data", arguments.data, "Data folder, created if missing (default ./respool-data)");
  app.add_flag("--ephemeral", arguments.ephemeral, "Keep nothing once the server stops")->excludes(data);
  app.add_option("--host", arguments.host,
                 "Address (default 127.0.0.1); beyond loopback, set RESPOOL_API_KEY")
      ->check(kNotEmpty);
  app.add_option("--port", arguments.port, "Port (default 8123); 0 picks a free one")->check(kPort);
  add_path(app, "--lease", arguments.lease, "Stop once no process holds a shared lock on this file");
  add_settings(app, arguments.settings);
  app.footer(
      "Examples:\n  respool serve\n  RESPOOL_API_KEY=... respool serve --host 0.0.0.0 --data "
      "/var/lib/respool");
}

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
  app.description("Write a thread, with the memory that it read, as JSON Lines");
  app.add_option("thread", arguments.thread, "Thread id")->required()->check(kNotEmpty);
  add_client(app, arguments.client);
  add_path(app, "-o,--output", arguments.output, "The file to write (default: standard output)");
  app.footer("Example:\n  respool export trip -o trip.jsonl");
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

void describe_compact(CLI::App& app, ClientArguments& arguments) {
  app.description("Rewrite the data file without the deleted threads");
  add_client(app, arguments);
  app.footer("Example:\n  respool compact --url http://127.0.0.1:8123");
}

void add_item(CLI::App& app, StoreArguments& arguments) {
  app.add_option("namespace", arguments.labels, "Labels joined by dots")->required()->check(kNotEmpty);
  app.add_option("key", arguments.key, "The item's key")->required()->check(kNotEmpty);
  add_client(app, arguments.client);
}

void add_if_version(CLI::App& app, StoreArguments& arguments) {
  app.add_option("--if-version", arguments.if_version, "Fail unless the item is at this version; 0 if absent")
      ->check(between(0, INT64_MAX));
}

void add_as_of(CLI::App& app, StoreArguments& arguments) {
  app.add_option("--as-of", arguments.as_of, "Read the store as it was at this ISO 8601 time")
      ->check(kNotEmpty);
}

void describe_store_put(CLI::App& app, StoreArguments& arguments) {
  app.description("Create or replace an item");
  add_item(app, arguments);
  app.add_option("value", arguments.value, "A JSON object, or - to read it from standard input")->required();
  app.add_option("--ttl", arguments.ttl_minutes, "Minutes until it expires, unless it is read");
  auto* index =
      app.add_option("--index", arguments.index, "A field to index; may be repeated (default: all)");
  index->allow_extra_args(false);
  app.add_flag("--no-index", arguments.no_index, "Let no query match it")->excludes(index);
  add_if_version(app, arguments);
  add_local_settings(app, arguments.settings);
  app.footer(R"(Example:
  respool store put users.ada drink '{"text": "Likes green tea"}')");
}

void describe_store_get(CLI::App& app, StoreArguments& arguments) {
  app.description("Print an item's value");
  add_item(app, arguments);
  add_as_of(app, arguments);
  app.footer("Example:\n  respool store get users.ada drink --as-of 2026-05-01T12:00:00Z");
}

void describe_store_delete(CLI::App& app, StoreArguments& arguments) {
  app.description("Delete an item; its history stays");
  add_item(app, arguments);
  add_if_version(app, arguments);
  app.footer("Example:\n  respool store delete users.ada drink");
}

void describe_store_search(CLI::App& app, StoreArguments& arguments) {
  app.description("Find items under a namespace prefix");
  app.add_option("prefix", arguments.labels, "Labels joined by dots (default: every namespace)");
  app.add_option("query", arguments.query, "Words to rank by (default: newest first)");
  add_client(app, arguments.client);
  app.add_option("--filter", arguments.filter, "A JSON filter that values must match");
  app.add_option("--limit", arguments.limit, "How many to list (default 10)")
      ->check(between(1, kMaxPageSize));
  add_as_of(app, arguments);
  add_local_settings(app, arguments.settings);
  app.footer(R"(Examples:
  respool store search users.ada 'green tea'
  respool store search users --filter '{"rank": {"$gte": 10}}')");
}

void describe_store_history(CLI::App& app, StoreArguments& arguments) {
  app.description("List an item's changes, newest first");
  add_item(app, arguments);
  app.add_option("--limit", arguments.limit, "How many to list (default 30)")->check(kCount);
  app.add_option("--field", arguments.field, "Only the changes of this field, or JSON pointer")
      ->check(kNotEmpty);
  app.footer(
      "Examples:\n  respool store history users.ada drink\n  respool store history memory.ada user_memory "
      "--field interests");
}

void describe_store_trace(CLI::App& app, StoreArguments& arguments) {
  app.description("Show the messages that an item came from, and the runs that recalled it");
  add_item(app, arguments);
  app.add_option("--limit", arguments.limit, "How many runs to list (default 30)")
      ->check(between(1, kMaxPageSize));
  app.footer("Example:\n  respool store trace users.ada drink");
}

void describe_extract(CLI::App& app, ExtractArguments& arguments) {
  app.description("Have a model turn text into documents that fit a JSON Schema");
  auto* text = app.add_option("text", arguments.text, "What the user said, or - for standard input");
  add_path(app, "--messages", arguments.messages, "A .json file with a conversation instead")->excludes(text);
  auto* schema = app.add_option("--schema", arguments.schemas, "A JSON Schema's file; may be repeated");
  schema->allow_extra_args(false)->type_name("PATH");
  app.add_option("--extractor", arguments.extractor, "A profile or collection of the settings")
      ->excludes(schema);
  auto* labels = app.add_option("--namespace", arguments.labels, "Store the documents here, by a job");
  app.add_option("--key", arguments.key, "Keep one profile at this key, not a collection")->needs(labels);
  add_path(app, "--existing", arguments.existing, "A .json file of documents to patch")->excludes(labels);
  app.add_flag("--inserts", arguments.inserts, "Allow new documents beside those");
  app.add_flag("--deletes", arguments.deletes, "Allow documents to be deleted");
  app.add_option("--instructions", arguments.instructions, "Added to the prompt");
  app.add_option("--model", arguments.model, "A model of the settings");
  add_client(app, arguments.client);
  app.add_flag("--background", arguments.background, "Only queue the job")->needs(labels)->needs("--url");
  add_local_settings(app, arguments.settings);
  app.footer(R"(Examples:
  respool extract --schema person.json 'I am Ada, and I live in Turin'
  respool extract --schema person.json --namespace memory.ada --key profile 'I moved to Lyon')");
}

void describe_jobs_list(CLI::App& app, JobsArguments& arguments) {
  app.description("List jobs, newest first");
  app.add_option("namespace", arguments.labels, "Labels joined by dots (default: every namespace)");
  add_client(app, arguments.client);
  app.add_option("--status", arguments.status, "pending, succeeded, failed or undone");
  app.add_option("--limit", arguments.limit, "How many to list (default 30)")
      ->check(between(1, kMaxPageSize));
  app.footer("Example:\n  respool jobs list --status failed");
}

void add_job(CLI::App& app, JobsArguments& arguments) {
  app.add_option("job", arguments.id, "The job's id")->required()->check(kNotEmpty);
  add_client(app, arguments.client);
}

void describe_jobs_show(CLI::App& app, JobsArguments& arguments) {
  add_job(*app.description("Print a job's status, token use and changes"), arguments);
}

void describe_jobs_retry(CLI::App& app, JobsArguments& arguments) {
  add_job(*app.description("Run a failed job again"), arguments);
  add_local_settings(app, arguments.settings);
}

void describe_jobs_undo(CLI::App& app, JobsArguments& arguments) {
  add_job(*app.description("Take back all that a job changed"), arguments);
}

void describe_keys_create(CLI::App& app, KeysArguments& arguments) {
  app.description("Make an API key, and print it once");
  app.add_option("name", arguments.name, "What it is for")->required()->check(kNotEmpty);
  add_client(app, arguments.client);
  app.add_option("--role", arguments.role, "service (default), read_only or admin");
  app.footer("Example:\n  respool keys create dashboard --role read_only --url http://127.0.0.1:8123");
}

void describe_keys_list(CLI::App& app, KeysArguments& arguments) {
  add_client(*app.description("List the API keys, without their secrets"), arguments.client);
}

void describe_keys_revoke(CLI::App& app, KeysArguments& arguments) {
  app.description("Refuse an API key from now on");
  app.add_option("id", arguments.id, "The key's id")->required()->check(kNotEmpty);
  add_client(app, arguments.client);
}

void add_memory_client(CLI::App& app, MemoryArguments& arguments) {
  add_client(app, arguments.client);
  add_local_settings(app, arguments.settings);
}

void add_scope(CLI::App& app, MemoryArguments& arguments) {
  app.add_option("--user", arguments.user, "The user's id");
  app.add_option("--agent", arguments.agent, "The agent's id");
  app.add_option("--app", arguments.app, "The app's id");
  app.add_option("--run", arguments.run, "The run's id");
  add_memory_client(app, arguments);
}

void add_memory_id(CLI::App& app, MemoryArguments& arguments, const std::string& help = "The memory's id") {
  app.add_option("id", arguments.id, help)->required()->check(kNotEmpty);
  add_memory_client(app, arguments);
}

void describe_memory_add(CLI::App& app, MemoryArguments& arguments) {
  app.description("Bring the facts about someone up to date with what they said");
  app.add_option("text", arguments.text, "What was said, or - for standard input")->required();
  add_scope(app, arguments);
  app.add_flag("--verbatim", arguments.verbatim, "Store the text as it is, which needs no model");
  app.add_flag("--graph", arguments.graph, "Also keep relations between entities");
  app.add_option("--said-at", arguments.time, "The day or ISO 8601 time of the conversation (default now)");
  app.footer("Example:\n  respool memory add --user ada 'I have moved to Lyon'");
}

void describe_memory_list(CLI::App& app, MemoryArguments& arguments) {
  add_scope(*app.description("List someone's facts, newest first"), arguments);
  app.add_option("--as-of", arguments.time, "Read memory as it was at this ISO 8601 time");
  app.footer("Example:\n  respool memory list --user ada --json > ada.jsonl");
}

void describe_memory_search(CLI::App& app, MemoryArguments& arguments) {
  describe_memory_list(app, arguments);
  app.description("Find the facts that are nearest to a query");
  app.add_option("query", arguments.text, "What to look for")->required();
  app.add_option("--limit", arguments.limit, "How many to find (default 10)")
      ->check(between(1, kMaxPageSize));
  app.add_flag("--graph", arguments.graph, "Follow relations two hops out, not one");
  app.footer("Example:\n  respool memory search --user ada 'where does she live?'");
}

void describe_memory_update(CLI::App& app, MemoryArguments& arguments) {
  add_memory_id(*app.description("Give a fact another text"), arguments);
  app.add_option("text", arguments.text, "The new text, or - for standard input")->required();
}

void describe_memory_delete(CLI::App& app, MemoryArguments& arguments) {
  app.description("Forget a fact, or all of someone's; their history stays");
  app.add_option("id", arguments.id, "The memory's id");
  app.add_flag("--all", arguments.all, "Every fact of the user, agent, app or run");
  add_scope(app, arguments);
  app.footer("Example:\n  respool memory delete --all --user ada");
}

void describe_memory_history(CLI::App& app, MemoryArguments& arguments) {
  add_memory_id(*app.description("Print each change of a fact, and what was said to cause it"), arguments);
}

void describe_memory_undo(CLI::App& app, MemoryArguments& arguments) {
  add_memory_id(*app.description("Take back an add, or a delete --all"), arguments, "The event's id");
}

void describe_check_graphs(CLI::App& app, CheckGraphsArguments& arguments) {
  app.description("Load graph files, and report the first mistake at each path");
  app.add_option("paths", arguments.paths, "Graph files, or folders of them")->required()->check(kNotEmpty);
  app.footer("Example:\n  respool graph check examples/graphs");
}

void describe_draw_graph(CLI::App& app, DrawGraphArguments& arguments) {
  app.description("Print a graph as a Mermaid flowchart");
  app.add_option("graph", arguments.graph, "A graph file, or a built-in graph's name")
      ->required()
      ->check(kNotEmpty);
  app.footer(
      "Examples:\n  respool graph draw profile\n  respool graph draw examples/graphs/search_agent.toml");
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

class CommandLine {
 public:
  explicit CommandLine(const std::string& program) {
    app_.set_version_flag("--version", "respool " RESPOOL_VERSION);
    app_.require_subcommand(0, 1);
    add("serve", describe_serve, serve, {.program = program});
    add("chat", describe_chat, chat);
    add("runs", describe_runs, list_runs);
    add("history", describe_history, history);
    add("replay", describe_replay, replay);
    add("export", describe_export, export_thread);
    add("import", describe_import, import_file);
    add("events", describe_events, events);
    add("compact", describe_compact, compact);
    CLI::App& store = *app_.add_subcommand("store", "Read and write long-term memory")->require_subcommand(1);
    add_under(store, "put", describe_store_put, store_put);
    add_under(store, "get", describe_store_get, store_get);
    add_under(store, "delete", describe_store_delete, store_delete);
    add_under(store, "search", describe_store_search, store_search);
    add_under(store, "history", describe_store_history, store_history, {.limit = 30});
    add_under(store, "trace", describe_store_trace, store_trace, {.limit = 30});
    add("extract", describe_extract, extract);
    CLI::App& jobs = *app_.add_subcommand("jobs", "List, retry and undo jobs")->require_subcommand(1);
    add_under(jobs, "list", describe_jobs_list, jobs_list);
    add_under(jobs, "show", describe_jobs_show, jobs_show);
    add_under(jobs, "retry", describe_jobs_retry, jobs_retry);
    add_under(jobs, "undo", describe_jobs_undo, jobs_undo);
    CLI::App& keys = *app_.add_subcommand("keys", "Make, list and revoke API keys")->require_subcommand(1);
    add_under(keys, "create", describe_keys_create, keys_create);
    add_under(keys, "list", describe_keys_list, keys_list);
    add_under(keys, "revoke", describe_keys_revoke, keys_revoke);
    CLI::App& memory =
        *app_.add_subcommand("memory", "Keep and search facts about users")->require_subcommand(1);
    add_under(memory, "add", describe_memory_add, memory_add);
    add_under(memory, "search", describe_memory_search, memory_search);
    add_under(memory, "list", describe_memory_list, memory_list);
    add_under(memory, "update", describe_memory_update, memory_update);
    add_under(memory, "delete", describe_memory_delete, memory_delete);
    add_under(memory, "history", describe_memory_history, memory_history);
    add_under(memory, "undo", describe_memory_undo, memory_undo);
    CLI::App& graph = *app_.add_subcommand("graph", "Check and draw graph files")->require_subcommand(1);
    add_under(graph, "check", describe_check_graphs, check_graphs);
    add_under(graph, "draw", describe_draw_graph, draw_graph);
    add("load", describe_load, play_load);
    add("simulate-model", describe_simulate_model, simulate_model);
    app_.footer("Start with `respool serve` or `respool chat`. Each subcommand's --help has examples.");
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : kWrongUsage;
    }
    if (app_.get_subcommands().empty()) {
      note(app_.help());
      return kWrongUsage;
    }

    const CLI::App* chosen = &app_;
    while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
    prepare_process(chosen->get_name() == "serve");
    const Result<> outcome = commands_.at(chosen)();
    if (!outcome) note("respool: " + outcome.error().message);
    return outcome && can_print() ? 0 : kFailed;
  }

 private:
  template <class Arguments>
  void add(const std::string& name, void (*describe)(CLI::App&, Arguments&),
           Result<> (*command)(const Arguments&), Arguments defaults = {}) {
    add_under(app_, name, describe, command, std::move(defaults));
  }

  template <class Arguments>
  void add_under(CLI::App& parent, const std::string& name, void (*describe)(CLI::App&, Arguments&),
                 Result<> (*command)(const Arguments&), Arguments defaults = {}) {
    const auto arguments = std::make_shared<Arguments>(std::move(defaults));
    CLI::App* app = parent.add_subcommand(name);
    describe(*app, *arguments);
    commands_[app] = [arguments, command] { return command(*arguments); };
  }

  CLI::App app_{"Respool keeps the threads, checkpoints and long-term memory of LLM agents.", "respool"};
  std::map<const CLI::App*, std::function<Result<>()>> commands_;
};

}  // namespace

int run(int argc, char** argv) {
  try {
    return CommandLine(argv[0]).run(argc, argv);
  } catch (const std::exception& error) {
    note(std::string("respool: ") + error.what());
    return kFailed;
  }
}

}  // namespace respool::cli
