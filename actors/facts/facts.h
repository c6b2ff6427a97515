#pragma once

#include "actors/store/store.h"
#include "events/job_calls.h"
#include "memory/facts/edits.h"

// Fact memory, as every door uses it. A search is the store's SearchFacts, and Jobs gets, retries and undoes
// an add. Filters are described in memory/facts/fact_filter.h, and `memory_json` reads the items.
namespace respool {

/// Keeps the messages, and then brings the facts of a scope up to date with them, as a job.
struct AddFacts {
  using Reply = Job;
  Json task;  // see memory/facts/addition.h
  List messages;
  bool waits = true;
  std::optional<std::string> project;  // the space whose guidance applies, if not the caller's own
};

struct GetFact {
  using Reply = Item;
  std::string id;
  std::optional<Time> as_of;
};

struct FactChange {
  Item item;
  std::vector<Json> input;  // the messages behind it, unless they are in a thread
};

/// Oldest first.
struct FactHistory {
  using Reply = std::vector<FactChange>;
  std::string id;
};

template <class T>
struct CountedPage {
  std::size_t count = 0;  // on all pages
  std::vector<T> entries;
};

/// The most recently changed first.
struct ListFacts {
  using Reply = CountedPage<Item>;
  Json filter;
  std::size_t limit = 100;
  std::size_t offset = 0;
  std::optional<Time> as_of;
  bool show_expired = false;
};

/// Changes nothing unless every id is a fact's. The edits of one owner's facts land together.
struct EditFacts {
  using Reply = void;
  std::vector<FactEdit> edits;
};

struct Forgotten {
  std::size_t count = 0;
  std::vector<CallId> jobs;  // one for each owner who lost a fact
};

/// Deletes the facts that pass, after the adds that are already queued. It is a job, and so can be undone.
struct ForgetFacts {
  using Reply = Forgotten;
  Json filter;
};

/// The adds, and the deletions by filter. Newest first.
struct ListFactJobs {
  using Reply = CountedPage<Job>;
  std::size_t limit = 100;
  std::size_t offset = 0;
};

struct ScopeSummary {
  ScopeId id;
  std::size_t facts = 0;
  Time created_at = Time::max();
  Time updated_at;
};

struct ScopePage : CountedPage<ScopeSummary> {
  std::map<ScopeKind, std::size_t> totals;
};

/// The users, agents, apps and runs that have a fact, in that order and then by id.
struct ListScopes {
  using Reply = ScopePage;
  std::size_t limit = 100;
  std::size_t offset = 0;
};

/// Leaves out those whose id is a fact's already, so it can be repeated. Replies with how many it stored.
struct ImportFacts {
  using Reply = std::size_t;
  ImportedFacts facts;
};

/// Changes the members of the project's guidance that `changes` has; a null clears one. Replies with all.
struct Guide {
  using Reply = Json;
  Json changes = Json::object();
};

/// Any thread may call it, and `done` runs on any thread.
class Facts {
 public:
  explicit Facts(Services& services) : services_(services) {}

  /// With a call in the caller's origin, an add that is sent again lands once.
  void perform(const StoreCaller& caller, AddFacts add, Callback<Job> done);
  void perform(const StoreCaller& caller, const SearchFacts& search, Callback<std::vector<Item>> done);
  void perform(const StoreCaller& caller, const GetFact& query, Callback<Item> done);
  void perform(const StoreCaller& caller, const FactHistory& query, Callback<std::vector<FactChange>> done);
  void perform(const StoreCaller& caller, const ListFacts& query, Callback<CountedPage<Item>> done);
  void perform(const StoreCaller& caller, const ListScopes& query, Callback<ScopePage> done);
  void perform(const StoreCaller& caller, const ListFactJobs& query, Callback<CountedPage<Job>> done);
  void perform(const StoreCaller& caller, EditFacts command, Callback<> done);
  void perform(const StoreCaller& caller, const ForgetFacts& command, Callback<Forgotten> done);
  void perform(const StoreCaller& caller, ImportFacts command, Callback<std::size_t> done);
  void perform(const StoreCaller& caller, const Guide& command, Callback<Json> done);

  /// Performs and waits. Not for use in a callback or a node.
  template <class Operation>
  Result<typename Operation::Reply> ask(const Operation& operation, const StoreCaller& caller = {}) {
    return wait_for<typename Operation::Reply>(
        [&](auto done) { this->perform(caller, operation, std::move(done)); });
  }

 private:
  using Planner = std::function<std::vector<ItemChange>(const ItemView&)>;

  /// Writes what `plan` makes of the rows, and plans again if another write came between.
  void rewrite(const StoreCaller& caller, const Labels& ns, const Planner& plan, Callback<> done);

  Services& services_;
};

}  // namespace respool
