#include "actors/upkeep/erasure.h"

#include "actors/each.h"
#include "actors/services.h"
#include "actors/upkeep/erased_marks.h"

namespace respool {
namespace {

const std::string kErasuresSpace = kServerSpaceMark + std::string("erasures");
constexpr std::string_view kOrderKey = "order";
// A run that is cut off may still land a write. A user who keeps writing must not hold the erasure up.
constexpr int kErasureRounds = 3;

using Orders = std::vector<std::pair<Labels, Subject>>;

template <class Command>
using Addressed = std::vector<std::pair<StreamKey, Command>>;

/// A damaged stream can never be opened, so it must hold up neither the others nor the erasure's end.
struct Damage {
  std::mutex mutex;
  std::optional<Error> error;
};

template <class Command>
Result<> deliver_all(Services& services, const Addressed<Command>& letters,
                     const std::shared_ptr<Damage>& damage) {
  const auto deliver = [&](std::size_t index, Callback<> next) {
    const auto& [stream, command] = letters[index];
    const Callback<> note_damage = [damage, next = std::move(next)](const Result<>& outcome) {
      if (outcome || outcome.error().code != Code::corrupt_data) return next(outcome);
      std::unique_lock lock(damage->mutex);
      damage->error = outcome.error();
      lock.unlock();
      next({});
    };
    services.gateway.deliver(
        make_letter(stream, {}, command, if_still_there<typename Command::Reply>(note_damage)));
  };
  return wait_for<void>(
      [&](Callback<> done) { for_each_index(letters.size(), kStreamsAtOnce, deliver, std::move(done)); });
}

Result<> leave_marks(Services& services, const std::vector<PutItem>& marks,
                     const std::shared_ptr<Damage>& damage) {
  Addressed<WriteItems> writes;
  for (const PutItem& mark : marks) {
    RESPOOL_TRY(change, change_of(mark));
    writes.push_back({erased_marks_stream(), {{std::move(change)}}});
  }
  return deliver_all(services, writes, damage);
}

/// After a crash, what is gone can no longer be marked, and the rest may be found only through the threads.
/// So marks come first, and threads go last.
Result<> remove_holdings(Services& services, const Holdings& holdings,
                         const std::shared_ptr<Damage>& damage) {
  Addressed<DeleteCron> crons;
  Addressed<EraseItems> namespaces;
  Addressed<DeleteThread> threads;
  for (const Json& cron : holdings.crons)
    crons.push_back({{holdings.space, StreamKind::cron, std::string(text_member(cron, "cron_id"))}, {}});
  for (const ThreadId& thread : holdings.threads)
    threads.push_back({{holdings.space, StreamKind::thread, thread.text}, {}});
  for (const NamespaceHolding& held : holdings.namespaces) {
    if (held.has_own())
      namespaces.push_back({{holdings.space, StreamKind::memory, namespace_name(held.ns)},
                            {held.is_whole, held.keys, held.jobs, held.tasks}});
  }
  RESPOOL_CHECK(leave_marks(services, erased_marks_of(holdings), damage));
  RESPOOL_CHECK(deliver_all(services, crons, damage));
  RESPOOL_CHECK(deliver_all(services, namespaces, damage));
  return deliver_all(services, threads, damage);
}

Result<std::vector<Holdings>> current_holdings(Services& services, const Subject& subject) {
  RESPOOL_TRY(txn, current_rows(services));
  return guarded([&] { return find_holdings(txn, subject, services.options.user_namespaces); });
}

Result<> erase_order(Services& services, const Labels& order) {
  const StreamKey stream{kErasuresSpace, StreamKind::memory, namespace_name(order)};
  return wait_for<void>([&](Callback<> done) {
    services.gateway.deliver(
        make_letter(stream, {}, EraseItems{.is_whole = true}, if_still_there(std::move(done))));
  });
}

Result<> carry_out(Services& services, const Labels& order, const Subject& subject) {
  const auto damage = std::make_shared<Damage>();
  RESPOOL_CHECK(leave_marks(services, erased_marks_of(subject, services.options.user_namespaces), damage));
  for (int round = 0; round < kErasureRounds; ++round) {
    RESPOOL_TRY(spaces, current_holdings(services, subject));
    if (std::ranges::none_of(spaces, &Holdings::has_own)) break;
    for (const Holdings& holdings : spaces) RESPOOL_CHECK(remove_holdings(services, holdings, damage));
  }
  RESPOOL_CHECK(erase_order(services, order));
  if (!damage->error) return {};
  return fail(Code::corrupt_data, "all that can be read has been erased, but " + damage->error->message +
                                      "; to remove the rest, restore a backup and erase again");
}

Orders orders_in(const Transaction& txn) {
  Orders orders;
  ItemRows::for_each_under(txn, kErasuresSpace, {}, [&](const ItemRows& rows) {
    const auto row = rows.find(kOrderKey, {});
    if (!row) return true;
    const Json order = from_text(row->value);
    const auto text = [&](std::string_view key) { return std::string(text_member(order, key)); };
    const Time created_at(Duration(order.value("thread_created_at", Duration::rep())));
    orders.emplace_back(
        rows.labels(), Subject{text("space"), text("user"), text("own_space"), {text("thread")}, created_at});
    return true;
  });
  return orders;
}

void add_to_receipt(Json& receipt, const NamespaceHolding& held) {
  const auto count = [&](const char* name, std::size_t more) {
    receipt[name] = receipt[name].get<std::size_t>() + more;
  };
  count("items", held.keys.size());
  count("jobs", held.jobs.size());
  if (held.is_whole) receipt["namespaces"].push_back(held.ns);
  if (held.is_doubtful) receipt["shared_namespaces"].push_back(held.ns);
  for (const std::string& key : held.shared_keys)
    receipt["shared_items"].push_back({{"namespace", held.ns}, {"key", key}});
}

Json receipt_of(const Transaction& txn, const std::vector<Holdings>& spaces) {
  Json receipt = {
      {"items", 0}, {"jobs", 0}, {"moved_in", std::ranges::any_of(spaces, &Holdings::has_moved_in)}};
  for (const char* list :
       {"threads", "crons", "namespaces", "shared_threads", "shared_namespaces", "shared_items", "read_by"})
    receipt[list] = Json::array();
  std::set<std::string> users;
  for (const Holdings& holdings : spaces) {
    for (const ThreadId& thread : holdings.threads) receipt["threads"].push_back(thread.text);
    for (const ThreadId& thread : holdings.shared_threads) receipt["shared_threads"].push_back(thread.text);
    for (const Json& cron : holdings.crons) receipt["crons"].push_back(member(cron, "cron_id"));
    for (const NamespaceHolding& held : holdings.namespaces) {
      add_to_receipt(receipt, held);
      if (held.has_own()) users.insert(held.users.begin(), held.users.end());
    }
    for (const auto& [thread, user] : readers_of(txn, holdings))
      receipt["read_by"].push_back({{"thread_id", thread.text}, {"user_id", text_or_null(user)}});
  }
  receipt["written_for"] = users;
  return receipt;
}

}  // namespace

Result<Transaction> current_rows(Services& services) {
  for (const StreamKind kind : {StreamKind::thread, StreamKind::memory, StreamKind::cron})
    RESPOOL_CHECK(
        wait_for<void>([&](Callback<> done) { services.derived->when_current(kind, std::move(done)); }));
  return guarded([&] { return services.derived->read(); });
}

Result<Subject> pin_down(Services& services, const Subject& subject) {
  if (!subject.thread) return subject;
  RESPOOL_TRY(txn, current_rows(services));
  return guarded([&] { return with_present_thread(txn, subject); });
}

Result<Json> receipt_for(Services& services, const Subject& subject) {
  RESPOOL_TRY(txn, current_rows(services));
  return guarded([&] {
    Json receipt = receipt_of(txn, find_holdings(txn, subject, services.options.user_namespaces));
    receipt["shared_assistants"] = assistants_naming(txn, subject);
    receipt["space"] = subject.space;
    return receipt;
  });
}

Result<> erase_subject(Services& services, const Subject& subject) {
  const PutItem order{.at = {{Stamp::fresh().uuid()}, std::string(kOrderKey)},
                      .value = {{"space", subject.space},
                                {"user", subject.user},
                                {"own_space", subject.own_space},
                                {"thread", subject.thread.text},
                                {"thread_created_at", subject.thread_created_at.time_since_epoch().count()}},
                      .indexing = {.fields = Labels()}};
  RESPOOL_CHECK(services.store.ask(order, {kErasuresSpace}));
  return carry_out(services, order.at.ns, subject);
}

Result<> erase_nothing(Services& services) {
  const PutItem no_order{
      .at = {{Stamp::fresh().uuid()}, "nothing"}, .value = Json::object(), .indexing = {.fields = Labels()}};
  RESPOOL_CHECK(services.store.ask(no_order, {kErasuresSpace}));
  return erase_order(services, no_order.at.ns);
}

Result<> finish_erasures(Services& services) {
  // Rows that lag may show an order that is done, but looking at them costs the projections nothing.
  RESPOOL_TRY(glimpsed, guarded([&] { return orders_in(services.derived->read()); }));
  if (glimpsed.empty()) return {};
  RESPOOL_TRY(orders, current_rows(services).and_then(
                          [](const Transaction& txn) { return guarded([&] { return orders_in(txn); }); }));
  Result<> outcome;
  for (const auto& [order, subject] : orders) {
    if (auto done = carry_out(services, order, subject); !done) outcome = std::move(done);
  }
  return outcome;
}

}  // namespace respool
