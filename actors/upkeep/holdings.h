#pragma once

#include <map>
#include <set>

#include "actors/upkeep/subject.h"
#include "persistence/item_queries.h"

// Finds what belongs to a subject, from the projections. docs/erasure.md gives the rules.
namespace respool {

/// The subject's part of one namespace.
struct NamespaceHolding {
  Labels ns;
  bool is_whole = false;
  bool is_doubtful = false;              // it is named like the user's own, but may be another's
  std::vector<std::string> keys;         // of the items that have nobody else's writing
  std::vector<std::string> shared_keys;  // of those that have both, or whose key is the user's id
  std::vector<std::uint64_t> versions;   // the subject's revisions of these
  std::vector<CallId> jobs;
  std::set<std::string> users;  // for whom those revisions and jobs were written
  std::set<std::string> tasks;  // the hashes of those that only these jobs have
  bool has_moved_in = false;    // one of those revisions was copied from another store

  bool has_own() const { return is_whole || !keys.empty() || !jobs.empty(); }
};

/// The subject's part of one space.
struct Holdings {
  std::string space;
  std::set<ThreadId> threads;
  std::set<ThreadId> shared_threads;  // another user's, on which the subject has run too
  std::vector<Json> crons;
  std::vector<NamespaceHolding> namespaces;
  bool has_moved_in = false;  // one of the subject's threads or revisions was copied from another database

  bool has_own() const;
};

/// `subject`, with the owner and the age of the thread that now has its id, if there is one. Throws.
Subject with_present_thread(const Transaction& txn, Subject subject);

/// One entry for each of the subject's spaces. It reads every thread's row and every revision there. Throws.
std::vector<Holdings> find_holdings(const Transaction& txn, const Subject& subject,
                                    const UserNamespaces& patterns);

/// Whether the erasure of a user would take all of `ns`, which need not exist. Throws.
bool would_take_whole(const Transaction& txn, const Subject& subject, const UserNamespaces& patterns,
                      const Labels& ns);

/// The ids of the assistants that have had the subject's `user_id`. Others may use them, so they stay.
/// Throws.
std::set<std::string> assistants_naming(const Transaction& txn, const Subject& subject);

/// The threads, with their users, that are not in `holdings` and have read one of its items. Throws.
std::map<ThreadId, std::string> readers_of(const Transaction& txn, const Holdings& holdings);

}  // namespace respool
