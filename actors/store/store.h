#pragma once

#include "actors/reply.h"
#include "events/store_calls.h"
#include "memory/commands.h"
#include "persistence/item_queries.h"

namespace respool {

struct Services;
struct StoreDefaults;

/// Who is asking.
struct StoreCaller {
  std::string space;
  Origin origin;  // noted on what is written
};

/// Long-term memory. Writes go through the gateway actor to their namespace's actor; reads come from rows,
/// and see every write that has been acknowledged. Any thread may call it, and `done` runs on any thread.
class Store {
 public:
  explicit Store(Services& services) : services_(services) {}

  const StoreDefaults& defaults() const;

  void perform(const StoreCaller& caller, const GetItem& query, Callback<std::optional<Item>> done);
  void perform(const StoreCaller& caller, const PutItem& put, Callback<Written> done);
  void perform(const StoreCaller& caller, const SearchItems& query, Callback<std::vector<Item>> done);
  void perform(const StoreCaller& caller, const SearchFacts& query, Callback<std::vector<Item>> done);
  void perform(const StoreCaller& caller, const ListNamespaces& query, Callback<std::vector<Labels>> done);
  void perform(const StoreCaller& caller, const ItemHistory& query, Callback<std::vector<Item>> done);
  void perform(const StoreCaller& caller, const NamespaceHistory& query, Callback<std::vector<Item>> done);
  void perform(const StoreCaller& caller, const UndoChange& undo, Callback<Written> done);
  void perform(const StoreCaller& caller, const DiffItems& query, Callback<std::vector<Difference>> done);
  void perform(const StoreCaller& caller, const FollowChanges& query, Callback<ChangePage> done);
  void perform(const StoreCaller& caller, const FetchRevisions& query, Callback<std::vector<Item>> done);

  /// Makes the reads, and then the writes: all or none of those to each namespace. Replies with a JSON
  /// array of each operation's reply, null for a write.
  void batch(const StoreCaller& caller, std::vector<StoreOperation> operations, Callback<std::string> done);

  /// Performs and waits. Not for use in a callback or a node.
  template <class Operation>
  Result<typename Operation::Reply> ask(const Operation& operation, const StoreCaller& caller = {}) {
    return wait_for<typename Operation::Reply>(
        [&](auto done) { this->perform(caller, operation, std::move(done)); });
  }

  /// Calls `query` with a view that is current, on the pool. What it throws becomes the error.
  template <class T>
  void read(const std::string& space, std::function<T(const ItemView&)> query, Callback<T> done) {
    read<T>(space, {}, std::move(query), std::move(done));
  }

  /// The same for a query of the namespace `only`, which then waits for the writes of no other.
  template <class T>
  void read(const std::string& space, const Labels& only, std::function<T(const ItemView&)> query,
            Callback<T> done) {
    const Reply<T> reply(std::move(done));
    with_view(space, only, [query = std::move(query), reply](const Result<ItemView>& view) {
      reply(view ? guarded([&] { return query(*view); }) : fail(view.error()));
    });
  }

  void write(const StoreCaller& caller, const Labels& ns, std::vector<ItemChange> changes,
             Callback<Written> done);

 private:
  void with_view(const std::string& space, const Labels& only,
                 std::function<void(const Result<ItemView>&)> use);
  template <class Query>
  void read_rows(const StoreCaller& caller, const Result<>& sound, const Query& query,
                 Callback<typename Query::Reply> done);
  /// Starts the time to live of `items` again, and then calls `done`.
  void refresh(const StoreCaller& caller, std::span<const Item> items, Callback<> done);

  Services& services_;
};

/// Refuses a prefix that no namespace could have.
Result<> check_prefix(const Labels& prefix);

/// Keeps the rows that the store reads.
Projection item_projection();

}  // namespace respool
