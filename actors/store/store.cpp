#include "actors/store/store.h"

#include "actors/cluster/cluster.h"
#include "actors/services.h"
#include "actors/store/search.h"

namespace respool {
namespace {

/// A node's call finishes work that has been admitted already, so it is never refused.
std::string sender_of(const StoreCaller& caller, const std::string& name) {
  return caller.origin.run ? "" : share_of(caller.space, {}, name);
}

/// Each node keeps the server's own items in memory.
Callback<Written> once_known_everywhere(Cluster& cluster, Callback<Written> done) {
  return [&cluster, done = std::move(done)](const Result<Written>& written) {
    if (!written) return done(written);
    cluster.when_all_have_followed(
        [done, written](const Result<>& known) { done(known ? written : fail(known.error())); });
  };
}

using ViewUser = std::function<void(const Result<ItemView>&)>;

void show_view(Services& services, const std::string& space, const ViewUser& use) {
  const auto txn = guarded([&] { return services.derived->read(); });
  txn ? use(ItemView{*txn, space, system_time()}) : use(fail(txn.error()));
}

void with_current_view(Services& services, const std::string& space, ViewUser use) {
  services.derived->when_current(
      StreamKind::memory, [&services, space, use = std::move(use)](const Result<>& current) mutable {
        if (!current) return use(fail(current.error()));
        services.readers.post([&services, space, use = std::move(use)] { show_view(services, space, use); });
      });
}

}  // namespace

Result<> check_prefix(const Labels& prefix) { return prefix.empty() ? Result<>() : check_labels(prefix); }

const StoreDefaults& Store::defaults() const { return services_.options.store; }

void Store::with_view(const std::string& space, const Labels& only,
                      std::function<void(const Result<ItemView>&)> use) {
  if (const auto sound = check_space(space); !sound) return use(fail(sound.error()));
  if (only.empty() || services_.cluster || services_.derived->is_current(StreamKind::memory))
    return with_current_view(services_, space, std::move(use));
  const StreamKey stream{space, StreamKind::memory, namespace_name(only)};
  services_.readers.post([&services = services_, stream, use = std::move(use)]() mutable {
    services.derived->is_current(stream) ? show_view(services, stream.space, use)
                                         : with_current_view(services, stream.space, std::move(use));
  });
}

template <class Query>
void Store::read_rows(const StoreCaller& caller, const Result<>& sound, const Query& query,
                      Callback<typename Query::Reply> done) {
  if (!sound) return done(fail(sound.error()));
  read<typename Query::Reply>(
      caller.space, [query](const ItemView& view) { return read_items(view, query); }, std::move(done));
}

void Store::write(const StoreCaller& caller, const Labels& ns, std::vector<ItemChange> changes,
                  Callback<Written> done) {
  if (const auto sound = check_space(caller.space); !sound) return done(fail(sound.error()));
  const std::string name = namespace_name(ns);
  if (Cluster* cluster = services_.cluster.get(); cluster && caller.space.starts_with(kServerSpaceMark))
    done = once_known_everywhere(*cluster, std::move(done));
  services_.gateway.deliver(make_letter({caller.space, StreamKind::memory, name}, sender_of(caller, name),
                                        WriteItems{std::move(changes), caller.origin}, std::move(done)));
}

/// A refresh that fails, as on a full disk, does not fail the read.
void Store::refresh(const StoreCaller& caller, std::span<const Item> items, Callback<> done) {
  std::map<std::string, RefreshItems> by_namespace;
  for (const Item& item : items) {
    if (item.expires_at) by_namespace[namespace_name(item.at.ns)].keys.push_back(item.at.key);
  }
  const std::shared_ptr<void> last_one_answers(nullptr, [done = std::move(done)](void*) { done({}); });
  for (auto& [name, command] : by_namespace) {
    services_.gateway.deliver(make_letter({caller.space, StreamKind::memory, name}, {}, std::move(command),
                                          [last_one_answers](const Result<>&) {}));
  }
}

void Store::perform(const StoreCaller& caller, const GetItem& query, Callback<std::optional<Item>> done) {
  const bool refreshes = query.refresh_ttl && !query.as_of;
  Callback<std::optional<Item>> then = [this, caller, refreshes,
                                        done = std::move(done)](Result<std::optional<Item>> item) {
    if (!refreshes || !item || !*item || !(*item)->expires_at) return done(std::move(item));
    refresh(caller, {&**item, 1}, [done, item](const Result<>&) { done(item); });
  };
  const Result<> sound = check_space(caller.space).and_then([&] { return check_item_key(query.at); });
  // Reading one row costs less than the hop to the pool. A run's call comes from an actor, which may not wait
  // for a page.
  if (!sound || caller.origin.run || !services_.derived->is_current(StreamKind::memory))
    return read_rows(caller, sound, query, std::move(then));
  then(guarded([&] { return read_items({services_.derived->read(), caller.space, system_time()}, query); }));
}

void Store::perform(const StoreCaller& caller, const PutItem& put, Callback<Written> done) {
  auto change = checked_change(put);
  if (!change) return done(fail(change.error()));
  std::vector<ItemChange> changes;
  changes.push_back(std::move(*change));
  write(caller, put.at.ns, std::move(changes), std::move(done));
}

void Store::perform(const StoreCaller& caller, const SearchItems& query, Callback<std::vector<Item>> done) {
  if (const auto sound = check_prefix(query.prefix); !sound) return done(fail(sound.error()));
  const bool refreshes = query.refresh_ttl && !query.as_of;
  const bool is_ranked = !query.query.empty() || !query.vector.empty();
  services_.search.find(
      caller.space, query,
      [this, caller, refreshes, is_ranked, done = std::move(done)](Result<std::vector<Item>> items) {
        if (!refreshes || !items) return done(std::move(items));
        // What only fills up the page was not found, and must not be kept alive by it.
        std::vector<Item> found;
        std::ranges::copy_if(*items, std::back_inserter(found),
                             [&](const Item& item) { return item.expires_at && (item.score || !is_ranked); });
        if (found.empty()) return done(std::move(items));
        refresh(caller, found, [done, items](const Result<>&) { done(items); });
      });
}

void Store::perform(const StoreCaller& caller, const SearchFacts& query, Callback<std::vector<Item>> done) {
  services_.facts.perform(caller, query, std::move(done));
}

void Store::perform(const StoreCaller& caller, const ListNamespaces& query,
                    Callback<std::vector<Labels>> done) {
  read_rows(caller, check_prefix(query.prefix), query, std::move(done));
}

void Store::perform(const StoreCaller& caller, const ItemHistory& query, Callback<std::vector<Item>> done) {
  read_rows(caller, check_item_key(query.at), query, std::move(done));
}

void Store::perform(const StoreCaller& caller, const NamespaceHistory& query,
                    Callback<std::vector<Item>> done) {
  read_rows(caller, check_labels(query.ns), query, std::move(done));
}

void Store::perform(const StoreCaller& caller, const UndoChange& undo, Callback<Written> done) {
  if (const auto sound = check_labels(undo.ns); !sound) return done(fail(sound.error()));
  const auto reverse = [this, caller, ns = undo.ns, done = std::move(done)](Result<Reversal> reversal) {
    reversal ? write(caller, ns, {{std::move(reversal->put), reversal->if_version}}, done)
             : done(fail(reversal.error()));
  };
  read<Reversal>(caller.space, [undo](const ItemView& view) { return reversal_of(view, undo); }, reverse);
}

void Store::perform(const StoreCaller& caller, const DiffItems& query,
                    Callback<std::vector<Difference>> done) {
  read_rows(caller, check_prefix(query.prefix), query, std::move(done));
}

void Store::perform(const StoreCaller& caller, const FollowChanges& query, Callback<ChangePage> done) {
  read_rows(caller, check_prefix(query.prefix), query, std::move(done));
}

void Store::perform(const StoreCaller& caller, const FetchRevisions& query,
                    Callback<std::vector<Item>> done) {
  read_rows(caller, {}, query, std::move(done));
}

}  // namespace respool
