#include "actors/store/node_calls.h"

#include "graph/effects.h"
#include "memory/item_json.h"

namespace respool {
namespace {

Answer answer_of(const std::optional<Item>& item) {
  return {references_to(item ? std::span(&*item, 1) : std::span<const Item>()), Blob(reply_json(item))};
}

Answer answer_of(const std::vector<Item>& items) { return {references_to(items), Blob(reply_json(items))}; }

Answer answer_of(const Written& written) { return {Blob(reply_json(written))}; }

Answer answer_of(const std::vector<Labels>& namespaces) {
  const Blob listed(reply_json(namespaces));
  return {listed, listed};
}

void fetch_again(Store& store, const StoreCaller& caller, bool is_get, const Blob& recorded,
                 Callback<Answer> done) {
  store.perform(caller, FetchRevisions{items_referred_to(recorded)},
                [is_get, recorded, done = std::move(done)](const Result<std::vector<Item>>& items) {
                  if (!items) return done(fail(items.error()));
                  const std::optional<Item> first =
                      items->empty() ? std::nullopt : std::optional(items->front());
                  done(Answer{recorded, Blob(is_get ? reply_json(first) : reply_json(*items))});
                });
}

}  // namespace

void perform_for_node(Store& store, const StoreOperation& operation, const OutsideCall& call,
                      Callback<Answer> done) {
  const StoreCaller caller{
      call.run->space,
      {.thread = call.run->thread, .run = call.run->id, .call = {call.id}, .subject = call.run->subject}};
  if (call.recorded && std::holds_alternative<ListNamespaces>(operation))
    return done(Answer{call.recorded, call.recorded});
  if (call.recorded)
    return fetch_again(store, caller, std::holds_alternative<GetItem>(operation), call.recorded,
                       std::move(done));
  std::visit(
      [&]<class Operation>(const Operation& typed) {
        store.perform(caller, typed,
                      [done = std::move(done)](const Result<typename Operation::Reply>& reply) {
                        done(reply ? Result<Answer>(answer_of(*reply)) : fail(reply.error()));
                      });
      },
      operation);
}

}  // namespace respool
