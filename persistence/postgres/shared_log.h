#pragma once

#include "persistence/journal.h"
#include "persistence/postgres/leases.h"

// How the log lies in PostgreSQL: a row for each commit, since a row costs as much as dozens of records do.
// Everything blocks, and throws StorageError or DecodeError.
namespace respool::postgres {

struct Entry {
  Position offset = 0;  // from its commit's first position
  Record record;
  std::optional<Time> due;
};
BOOST_DESCRIBE_STRUCT(Entry, (), (offset, record, due))

struct Commit {
  Position first = 0;
  Position last = 0;
  NodeId node = 0;
  std::uint64_t tag = 0;
  std::vector<Entry> entries;
};

/// The last commit that a node has copied.
struct Copied {
  Position last = 0;
  std::uint64_t tag = 0;
};

/// Stores the entries, if `tenancy` still holds their shards and the log still has `copied`, and gives them
/// their positions.
Commit append_commit(Connection& connection, const Tenancy& tenancy, Copied copied,
                     std::vector<Entry> entries);

struct Commits {
  std::vector<Commit> commits;
  Position end = 0;              // of the log, which may be further on
  Position compacted = 0;        // as it stood when they were read
  std::uint64_t tag_before = 0;  // of the commit that they follow; 0 if there is none
};
/// The next few megabytes.
Commits commits_after(Connection& connection, Position after);
std::optional<Commit> commit_ending_at(Connection& connection, Position last);
/// At its own positions, and past the fence.
void insert_commit(Connection& connection, const Commit& commit);

/// Removes from PostgreSQL all that `compacted` has removed up to `through`. It first waits until every node
/// but `self` has followed the log that far.
void copy_compaction(Connection& connection, const Journal& compacted, Position through, NodeId self,
                     const std::stop_token& stop);

}  // namespace respool::postgres
