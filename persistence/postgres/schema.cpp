#include "persistence/postgres/schema.h"

#include <map>
#include <random>

#include <fmt/format.h>

#include "persistence/data_folder.h"

namespace respool::postgres {
namespace {

void create_schema(Connection& connection) {
  const std::map<std::string, std::string> files{
#include "embedded_files.inc"
  };
  connection.run(files.at("schema.sql"));
  connection.query("INSERT INTO respool.cluster (format) VALUES ($1::bigint)", {kFormatVersion});
  connection.query("INSERT INTO respool.shards SELECT generate_series(0, $1::bigint - 1)", {kShards});
}

}  // namespace

ClusterIdentity open_schema(Connection& connection) {
  connection.run("BEGIN; SELECT pg_advisory_xact_lock(1919250543, 0)");  // nodes may start together
  if (connection.query("SELECT FROM pg_tables WHERE schemaname = 'respool' AND tablename = 'cluster'")
          .size() == 0)
    create_schema(connection);
  connection.run("COMMIT");
  const Rows cluster = connection.query("SELECT format, id, link_key FROM respool.cluster");
  if (cluster.number(0, 0) > kFormatVersion) {
    throw StorageError(Code::invalid_argument,
                       fmt::format("the cluster has format {}, and this Respool reads up to format {}; use a "
                                   "newer Respool",
                                   cluster.number(0, 0), kFormatVersion));
  }
  return {std::string(cluster.bytes(0, 1)), std::string(cluster.bytes(0, 2))};
}

std::uint64_t random_number() {
  thread_local std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>(1, std::uint64_t{1} << 53U)(source);
}

std::string array_of(const std::vector<std::uint64_t>& numbers) {
  return fmt::format("{{{}}}", fmt::join(numbers, ","));
}

}  // namespace respool::postgres
