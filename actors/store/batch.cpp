#include <fmt/format.h>

#include "actors/gathering.h"
#include "actors/store/search.h"
#include "actors/store/store.h"
#include "events/limits.h"
#include "memory/item_json.h"

namespace respool {
namespace {

using ChangesByNamespace = std::map<Labels, std::vector<ItemChange>>;

Result<ChangesByNamespace> changes_in(const std::vector<StoreOperation>& operations) {
  if (operations.size() > kMaxBatchOperations) {
    return fail(Code::too_large, fmt::format("a batch holds at most {} operations", kMaxBatchOperations));
  }
  ChangesByNamespace changes;
  for (const StoreOperation& operation : operations) {
    const auto* put = std::get_if<PutItem>(&operation);
    if (!put) continue;
    RESPOOL_TRY(change, checked_change(*put));
    changes[put->at.ns].push_back(std::move(change));
  }
  return changes;
}

void write_then_reply(Store& store, const StoreCaller& caller, ChangesByNamespace changes,
                      std::string replies, const Callback<std::string>& done) {
  const Reply<std::string> written([done, replies = std::move(replies)](const Result<std::string>& outcome) {
    done(outcome ? replies : outcome);
  });
  const auto gathering = std::make_shared<Gathering>(changes.size(), written);
  std::size_t index = 0;
  for (auto& [ns, own] : changes) {
    store.write(caller, ns, std::move(own), [gathering, at = index++](const Result<Written>& outcome) {
      if (!outcome) gathering->set(at, fail(outcome.error()));
    });
  }
}

}  // namespace

void Store::batch(const StoreCaller& caller, std::vector<StoreOperation> operations,
                  Callback<std::string> done) {
  auto changes = changes_in(operations);
  if (!changes) return done(fail(changes.error()));
  const Reply<std::string> then_write([this, caller, changes = std::move(*changes),
                                       done = std::move(done)](Result<std::string> replies) mutable {
    replies ? write_then_reply(*this, caller, std::move(changes), std::move(*replies), done)
            : done(std::move(replies));
  });
  const auto gathering = std::make_shared<Gathering>(operations.size(), then_write);
  for (std::size_t i = 0; i < operations.size(); ++i) {
    std::visit(
        [&]<class Operation>(const Operation& operation) {
          if constexpr (std::is_same_v<Operation, PutItem>) {
            gathering->set(i, "null");
          } else {
            perform(caller, operation, [gathering, i](const Result<typename Operation::Reply>& reply) {
              gathering->set(i, reply ? Result<std::string>(reply_json(*reply)) : fail(reply.error()));
            });
          }
        },
        operations[i]);
  }
}

}  // namespace respool
