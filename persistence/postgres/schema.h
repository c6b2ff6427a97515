#pragma once

#include "persistence/postgres/connection.h"

namespace respool::postgres {

inline constexpr std::size_t kShards = 256;
using Shard = std::size_t;

struct ClusterIdentity {
  std::string id;
  std::string link_key;
};

/// Creates what schema.sql describes, unless it is there. Throws `invalid_argument` if its format is newer.
ClusterIdentity open_schema(Connection& connection);

/// Above 0, and within what JavaScript can hold.
std::uint64_t random_number();

/// For a parameter that is cast with `::text::bigint[]`.
std::string array_of(const std::vector<std::uint64_t>& numbers);

}  // namespace respool::postgres
