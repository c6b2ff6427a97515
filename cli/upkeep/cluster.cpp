#include <fmt/core.h>

#include "cli/target.h"
#include "cli/terminal.h"
#include "cli/upkeep/arguments.h"
#include "persistence/postgres/import.h"

namespace respool::cli {

Result<> cluster_import(const ClusterImportArguments& arguments) {
  RESPOOL_TRY(folder, data_folder(arguments.data));
  RESPOOL_TRY(records, postgres::import_folder(folder, arguments.cluster));
  print(fmt::format("Imported {} records. Start each node with --cluster and an empty data folder.\n",
                    records));
  return {};
}

Result<> cluster_status(const ClientArguments& arguments) {
  RESPOOL_TRY(target, Target::inspect(arguments));
  RESPOOL_TRY(status, target.client().json({"GET", "/respool/cluster"}));
  if (arguments.json) {
    print_json(status);
    return {};
  }
  for (const Json& node : member(status, "nodes")) {
    print(fmt::format("{}  {} shards, version {}, {} graphs{}{}\n", text_member(node, "url"),
                      to_text(member(node, "shards")), text_member(node, "version"),
                      member(node, "graphs").size(), member(node, "draining") == true ? ", draining" : "",
                      member(node, "reachable") == true ? "" : ", CANNOT BE REACHED from this node"));
  }
  if (member(status, "settled") != true) print("Shards are still moving.\n");
  return {};
}

}  // namespace respool::cli
