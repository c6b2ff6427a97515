// The options of the subcommands that look after a cluster.

#include "cli/options/options.h"
#include "cli/options/subcommands.h"
#include "cli/upkeep/arguments.h"

namespace respool::cli {
namespace {

void describe_cluster_status(CLI::App& app, ClientArguments& arguments) {
  app.description("List the nodes, and how many shards each holds");
  add_client(app, arguments);
  app.get_option("--url")->required();
  app.footer("Example:\n  respool cluster status --url http://127.0.0.1:8123");
}

void describe_cluster_import(CLI::App& app, ClusterImportArguments& arguments) {
  app.description("Move a single server's data into a new cluster");
  add_path(app, "--data", arguments.data, "Its data folder, or a backup (default ./respool-data)");
  add_cluster(app, arguments.cluster)->required();
  app.footer(
      "Example:\n  respool cluster import --data /var/lib/respool --cluster postgresql://respool@db/respool");
}

}  // namespace

void add_cluster_commands(Subcommands& commands) {
  CLI::App& cluster = commands.add_group("cluster", "Look at a cluster, or move a data folder into one");
  commands.add_under(cluster, "status", describe_cluster_status, cluster_status);
  commands.add_under(cluster, "import", describe_cluster_import, cluster_import);
}

}  // namespace respool::cli
