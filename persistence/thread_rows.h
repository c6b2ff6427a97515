#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "persistence/thread_index.h"

// The rows of the thread index, which thread_index.cpp writes and thread_queries.cpp reads.
//
// A thread's entry is its time of creation followed by its id, so threads in use lie close together and a
// batch touches few pages. The tables are:
//   threads:        space, entry -> Summary
//   thread_terms:   space, term, entry -> nothing
//   thread_counts:  space, term -> how many entries have it
//   thread_orders:  space, order, the thread's place in that order -> entry
// A term is a hash of one fact: a value in the metadata with its path, the status, a mark of a value, or just
// being a thread. A client's run is a term too. The row does not list those, so each has a second key:
//   thread_terms:   space, hash of the entry, term -> nothing
// Front ends list a user's threads by their last change, so the metadata that a client set is kept in that
// order too:
//   thread_terms:   space, recency term, time of the last change, entry -> nothing
// and in the order of ids, which has to be written only when the metadata changes:
//   thread_terms:   space, id term, id -> nothing
namespace respool::thread_rows {

struct Summary {
  ThreadId id;
  Time updated_at;
  ThreadStatus status = ThreadStatus::idle;
  std::string metadata;
  std::optional<std::vector<std::uint64_t>> marks;  // none if its values may be anything
  std::string subject;

  bool has_terms_of(const Summary& other) const {
    return status == other.status && metadata == other.metadata && marks == other.marks;
  }
};
BOOST_DESCRIBE_STRUCT(Summary, (), (id, updated_at, status, metadata, marks, subject))

using Terms = std::set<std::string>;

std::string term(const std::string& fact);
std::string status_term(ThreadStatus status);
std::string every_thread_term();
std::string unmarked_term();
std::string client_run_term(const RunId& run);
Terms metadata_terms(const Json& metadata);
/// Leaves out the graph and the assistant, which every thread has, so that those cost a turn nothing.
Terms recency_terms(Json metadata);
/// Stands for all recency terms of a thread that has too many to rewrite at each change.
std::string crowded_term();
/// One for each of `recency`, which may be the crowded term.
Terms id_terms(const Terms& recency);

std::optional<Summary> summary_at(const Transaction& txn, const std::string& key);
void for_each_summary(const Transaction& txn, const std::string& space,
                      const std::function<void(const Summary&, Time created_at)>& visit);
std::uint64_t count_at(const Transaction& txn, const std::string& key);
/// What follows `prefix` in the keys of the terms that start with it.
std::vector<std::string> keys_after(const Transaction& txn, const std::string& prefix);

std::string order_prefix(const std::string& space, ThreadOrder order);
/// Bytes that sort as the threads do.
std::string place_in(ThreadOrder order, const Summary& thread, const std::string& entry);

}  // namespace respool::thread_rows
