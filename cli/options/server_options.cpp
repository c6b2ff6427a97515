// The options of the subcommands that run and keep a server.

#include "cli/options/options.h"
#include "cli/options/subcommands.h"
#include "events/limits.h"

namespace respool::cli {
namespace {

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
  auto* cluster = add_cluster(app, arguments.cluster);
  app.add_option("--advertise", arguments.advertise,
                 "The URL at which the cluster's other nodes reach this one")
      ->envname("RESPOOL_ADVERTISE")
      ->check(kNotEmpty)
      ->needs(cluster);
  auto* project =
      add_path(app, "--project", arguments.project, "Also host the graphs of this folder's langgraph.json");
  app.add_option("--python", arguments.python, "The project's interpreter (default its .venv, or python3)")
      ->check(kNotEmpty)
      ->needs(project);
  app.add_option("--workers", arguments.workers, "Python processes (default one a core, up to 4)")
      ->check(CLI::Range(1, 256))
      ->needs(project);
  app.add_option("--worker-lease", arguments.worker_lease_seconds,
                 "Seconds of silence after which a worker is replaced (default 30)")
      ->check(CLI::Range(1.0, 86400.0))
      ->needs(project);
  app.add_flag("--reload", arguments.reloads, "Restart the workers when the project's files change")
      ->needs(project);
  add_settings(app, arguments.settings);
  app.footer(
      "Examples:\n  respool serve\n  respool serve --project . --reload\n  RESPOOL_API_KEY=... respool serve "
      "--host 0.0.0.0 --data "
      "/var/lib/respool");
}

void describe_demo(CLI::App& app, DemoArguments& arguments) {
  app.description("Serve a sample with a scripted model, to look at in the console; nothing is kept");
  app.add_option("--port", arguments.port, "Port (default 8123); 0 picks a free one")->check(kPort);
  app.footer("Example:\n  respool demo --port 0");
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
  app.footer("Example:\n  respool keys list --url http://127.0.0.1:8123");
}

void describe_keys_revoke(CLI::App& app, KeysArguments& arguments) {
  app.description("Refuse an API key from now on");
  app.add_option("id", arguments.id, "The key's id")->required()->check(kNotEmpty);
  add_client(app, arguments.client);
  app.footer("Example:\n  respool keys revoke KEY_ID --url http://127.0.0.1:8123");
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

}  // namespace

void add_server_commands(Subcommands& commands, const std::string& program) {
  commands.add("demo", describe_demo, demo);
  commands.add("serve", describe_serve, serve, {.program = program});
  CLI::App& keys = commands.add_group("keys", "Make, list and revoke API keys");
  commands.add_under(keys, "create", describe_keys_create, keys_create);
  commands.add_under(keys, "list", describe_keys_list, keys_list);
  commands.add_under(keys, "revoke", describe_keys_revoke, keys_revoke);
  CLI::App& graph = commands.add_group("graph", "Check and draw graph files");
  commands.add_under(graph, "check", describe_check_graphs, check_graphs);
  commands.add_under(graph, "draw", describe_draw_graph, draw_graph);
}

}  // namespace respool::cli
