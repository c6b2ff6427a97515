#include "actors/replay/scratch_memory.h"

#include <algorithm>

#include "actors/store/node_calls.h"
#include "memory/facts/scope.h"

namespace respool {
namespace {

bool is_under(const Labels& ns, const Labels& prefix) {
  return ns.size() >= prefix.size() && std::equal(prefix.begin(), prefix.end(), ns.begin());
}

Result<Answer> perform_and_wait(Store& store, const StoreOperation& operation, const OutsideCall& call) {
  return wait_for<Answer>(
      [&](Callback<Answer> done) { perform_for_node(store, operation, call, std::move(done)); });
}

struct CopiedItem {
  ItemKey at;
  ItemPut put;
};

}  // namespace

ScratchMemory::ScratchMemory(const ForkOrigin& origin, Store& scratch)
    : origin_(origin), scratch_(scratch), as_of_(origin.recording.events.at(origin.event).time) {}

Result<> ScratchMemory::prepare() {
  if (!origin_.recording.is_foreign) return {};
  std::map<std::pair<Labels, std::string>, Json> newest;
  for (const auto& [time, event] : origin_.recording.events) {
    const auto* call = std::get_if<EffectRecorded>(&event);
    if (!call || !call->effect.items) continue;
    for (const Json& item : Value::of(*call->effect.items).to_json()) {
      if (parse_time(text_member(item, "updated_at")).value_or(Time()) > as_of_) continue;
      Json& known = newest[{item.at("namespace"), item.at("key")}];
      if (member(known, "version") < item.at("version")) known = item;
    }
  }
  for (const auto& [at, item] : newest) {
    const Json& value = member(item, "value");
    if (value.is_object())
      RESPOOL_CHECK(seed({at.first, at.second}, {.value = to_text(value)}, item["version"]));
  }
  return {};
}

Result<Answer> ScratchMemory::perform(StoreOperation operation, const OutsideCall& call) {
  bool is_scratch = origin_.recording.is_foreign;
  if (auto* put = std::get_if<PutItem>(&operation)) {
    RESPOOL_CHECK(take_over(put->at.ns));
    const auto seeded = seeded_.find({put->at.ns, put->at.key});
    if (seeded != seeded_.end() && put->if_version == seeded->second.real_version)
      put->if_version = seeded->second.scratch_version;
    is_scratch = true;
  } else if (auto* get = std::get_if<GetItem>(&operation)) {
    is_scratch |= taken_.contains(get->at.ns);
    if (!is_scratch) get->as_of = std::min(as_of_, get->as_of.value_or(as_of_));
  } else if (auto* search = std::get_if<SearchItems>(&operation)) {
    RESPOOL_TRY(is_gathered, gather(search->prefix));
    is_scratch |= is_gathered;
    if (!is_scratch) search->as_of = std::min(as_of_, search->as_of.value_or(as_of_));
  } else if (auto* facts = std::get_if<SearchFacts>(&operation)) {
    RESPOOL_TRY(is_gathered, gather(facts->ns.empty() ? Labels{kFactsLabel} : facts->ns));
    is_scratch |= is_gathered;
    if (!is_scratch) facts->as_of = std::min(as_of_, facts->as_of.value_or(as_of_));
  } else {
    const Labels& prefix = std::get<ListNamespaces>(operation).prefix;
    RESPOOL_TRY(is_gathered, gather({prefix.begin(), std::ranges::find(prefix, "*")}));
    is_scratch |= is_gathered;
  }
  if (is_scratch) return perform_and_wait(scratch_, operation, call);
  // A read as of some time starts no time to live again, so it writes nothing.
  OutsideCall real = call;
  auto run = std::make_shared<RunContext>(*call.run);
  run->space = origin_.space;
  real.run = std::move(run);
  return perform_and_wait(origin_.store, operation, real);
}

Result<> ScratchMemory::take_over(const Labels& ns) {
  RESPOOL_CHECK(check_labels(ns));
  if (!taken_.contains(ns)) RESPOOL_CHECK(copy(ns, false));
  taken_.insert(ns);
  return {};
}

Result<bool> ScratchMemory::gather(const Labels& prefix) {
  const auto first = taken_.lower_bound(prefix);
  if (first == taken_.end() || !is_under(*first, prefix)) return false;
  RESPOOL_CHECK(copy(prefix, true));
  return true;
}

Result<> ScratchMemory::copy(const Labels& prefix, bool with_children) {
  if (origin_.recording.is_foreign) return {};
  const auto read = [&](const ItemView& view) {
    std::vector<CopiedItem> items;
    ItemRows::for_each_under(view.txn, view.space, prefix, [&](const ItemRows& rows) {
      if (taken_.contains(rows.labels()) || (!with_children && rows.labels() != prefix)) return with_children;
      rows.for_each_item({view.now, as_of_}, [&](const ItemRow& row) {
        Indexing indexing = decode<ItemDetails>(row.details).indexing;
        indexing.vector_model.clear();  // a caller's vector is not copied
        items.push_back(
            {{rows.labels(), std::string(row.key)},
             {.version = row.version, .value = std::string(row.value), .indexing = std::move(indexing)}});
        return true;
      });
      return with_children;
    });
    return items;
  };
  RESPOOL_TRY(items, wait_for<std::vector<CopiedItem>>([&](auto done) {
                origin_.store.read<std::vector<CopiedItem>>(origin_.space, read, std::move(done));
              }));
  std::ranges::sort(items, {}, [](const CopiedItem& item) { return item.put.version; });
  for (const auto& [at, put] : items) {
    RESPOOL_CHECK(seed(at, put, put.version));
    taken_.insert(at.ns);
  }
  return {};
}

Result<> ScratchMemory::seed(const ItemKey& at, ItemPut put, std::uint64_t version) {
  RESPOOL_TRY(written, scratch_.ask(PutItem{at, from_text(put.value), std::move(put.indexing)}));
  seeded_[{at.ns, at.key}] = {std::move(put.value), version, written.version};
  return {};
}

Result<std::string> ScratchMemory::changes() {
  auto values = seeded_;
  Json changes = Json::array();
  const auto note = [&](const auto& at, const std::string& before, const std::string& after) {
    const auto parsed = [](const std::string& value) { return value.empty() ? Json() : from_text(value); };
    if (before != after)
      changes.push_back({{"namespace", at.first},
                         {"key", at.second},
                         {"before", parsed(before)},
                         {"after", parsed(after)}});
  };
  RESPOOL_TRY(standing, scratch_.ask(DiffItems{.limit = std::numeric_limits<std::int32_t>::max()}));
  for (const Difference& item : standing) {
    const std::pair at(item.at.ns, item.at.key);
    note(at, values[at].value, item.after->value);
    values.erase(at);
  }
  for (const auto& [at, deleted] : values) note(at, deleted.value, "");
  return to_text(changes);
}

}  // namespace respool
