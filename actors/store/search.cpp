#include "actors/store/search.h"

#include <algorithm>

#include "actors/services.h"
#include "actors/store/row_filter.h"
#include "persistence/item_projection.h"

namespace respool {
namespace {

/// The most recently changed items that match. A namespace is read only as far back as could matter.
std::vector<Item> newest_items(const ItemView& view, const SearchItems& query, const RowFilter& filter) {
  const auto newer = [](const Item& a, const Item& b) {
    return std::tie(a.updated_at, a.version, a.at.ns) > std::tie(b.updated_at, b.version, b.at.ns);
  };
  const std::size_t wanted = query.offset + query.limit;
  std::vector<Item> items;  // a heap with the oldest on top
  if (query.limit == 0) return items;
  ItemRows::for_each_under(view.txn, view.space, query.prefix, [&](const ItemRows& rows) {
    rows.for_each_item({view.now, query.as_of}, [&](const ItemRow& row) {
      if (items.size() == wanted &&
          std::tie(row.updated_at, row.version) < std::tie(items.front().updated_at, items.front().version))
        return false;
      if (!filter.matches(row.value)) return true;
      items.push_back(rows.item(row));
      std::ranges::push_heap(items, newer);
      if (items.size() <= wanted) return true;
      std::ranges::pop_heap(items, newer);
      items.pop_back();
      return true;
    });
    return true;
  });
  std::ranges::sort_heap(items, newer);
  items.erase(items.begin(),
              items.begin() + static_cast<std::ptrdiff_t>(std::min(items.size(), query.offset)));
  return items;
}

class NoIndex final : public ItemIndex {
  std::string terms_of(const ItemPut& /*put*/) override { return {}; }
  void added(Transaction& /*txn*/, const ItemRows& /*rows*/, const ItemPut& /*put*/) override {}
  void replaced(Transaction& /*txn*/, const ItemRows& /*rows*/, std::uint64_t /*version*/) override {}
  void removed(Transaction& /*txn*/, const ItemRows& /*rows*/, std::uint64_t /*version*/) override {}
};

}  // namespace

Projection item_projection() {
  return {"items", [](Transaction& txn, std::span<const Record> records) {
            NoIndex index;
            project_items(txn, records, index);
          }};
}

Result<ItemChange> checked_change(const PutItem& put) { return change_of(put); }

void search(Services& services, const std::string& space, const SearchItems& query,
            Callback<std::vector<Item>> done) {
  auto filter = RowFilter::parse(query.filter);
  if (!filter) return done(fail(filter.error()));
  if (!query.query.empty() || !query.vector.empty())
    return done(fail(Code::invalid_argument, "ranked search is not built yet"));
  services.store.read<std::vector<Item>>(
      space,
      [query, filter = std::move(*filter)](const ItemView& view) {
        return newest_items(view, query, filter);
      },
      std::move(done));
}

}  // namespace respool
