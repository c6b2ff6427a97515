#include "persistence/item_tables.h"

#include "persistence/rows.h"

// The tables:
//   namespaces:    space, name -> id
//   live_items:    id, version -> ItemRow, for each item's present value
//   past_items:    id, version -> ItemRow, for replaced values and for deletions
//   item_history:  id, key, time, version -> nothing
//                  id, empty key, position, version -> nothing, for each expiry in item_changes
//   item_changes:  space, position, version -> ChangeRow
namespace respool {
namespace {

constexpr std::size_t kLongestPlainKey = 400;  // a longer one does not fit an LMDB key, and ends in its hash

ItemRow item_row(std::string_view bytes) { return unseal(bytes).read<ItemRow>(); }

bool has_expired(const ItemRow& row, Time now) { return row.expires_at().value_or(Time::max()) <= now; }

bool stands_at(const ItemRow& row, const Moment& moment) {
  const Time at = moment.as_of.value_or(Time::max());
  return row.updated_at <= at && (row.replaced_at ? *row.replaced_at > at : !has_expired(row, moment.now));
}

}  // namespace

std::optional<ItemRows> ItemRows::of(const Transaction& txn, std::string_view space, const Labels& ns) {
  std::string name = namespace_name(ns);
  const auto id = txn.get(derived_tables::kNamespaces, encode(space) + name);
  return id ? std::optional(ItemRows(txn, std::string(*id), std::move(name))) : std::nullopt;
}

void ItemRows::for_each_under(const Transaction& txn, std::string_view space, const Labels& prefix,
                              const std::function<bool(const ItemRows&)>& visit) {
  const std::size_t space_size = encode(space).size();
  const std::string start = encode(space) + namespace_name(prefix);
  Cursor cursor = txn.cursor(derived_tables::kNamespaces);
  for (auto row = cursor.at_or_after(start); row && row->key.starts_with(start); row = cursor.next()) {
    if (!visit({txn, std::string(row->value), std::string(row->key.substr(space_size))})) return;
  }
}

std::optional<ItemRow> ItemRows::find(std::string_view key, const Moment& moment) const {
  std::optional<ItemRow> found;
  const auto take_first = [&](const ItemRow& row) {
    found = row;
    return false;
  };
  for_each_revision_of(key, Time::max(), take_first);
  if (!found || has_expired(*found, moment.now)) return std::nullopt;
  if (moment.as_of && found->updated_at > *moment.as_of) {
    found.reset();
    for_each_revision_of(key, *moment.as_of, take_first);
  }
  return found && !found->value.empty() ? found : std::nullopt;
}

std::optional<ItemRow> ItemRows::live_revision(std::uint64_t version) const {
  const auto row = txn_->get(derived_tables::kLiveItems, row_key(version));
  return row ? std::optional(item_row(*row)) : std::nullopt;
}

std::optional<ItemRow> ItemRows::revision(std::uint64_t version) const {
  if (auto live = live_revision(version)) return live;
  const auto row = txn_->get(derived_tables::kPastItems, row_key(version));
  return row ? std::optional(item_row(*row)) : std::nullopt;
}

std::optional<ItemRow> ItemRows::revision_at(std::uint64_t version, const Moment& moment) const {
  const auto row = moment.as_of ? revision(version) : live_revision(version);
  return row && stands_at(*row, moment) ? row : std::nullopt;
}

void ItemRows::for_each_item(const Moment& moment, const RowVisitor& visit) const {
  const auto visit_standing = [&](const ItemRow& row) { return !stands_at(row, moment) || visit(row); };
  scan(derived_tables::kLiveItems, visit_standing);
  if (moment.as_of) scan(derived_tables::kPastItems, visit_standing);
}

void ItemRows::for_each_revision(const RowVisitor& visit) const {
  scan(derived_tables::kLiveItems, visit);
  scan(derived_tables::kPastItems, visit);
}

void ItemRows::for_each_revision_of(std::string_view key, Time from, const RowVisitor& visit) const {
  if (from < Time()) return;
  const std::string prefix = history_prefix(key);
  Cursor cursor = txn_->cursor(derived_tables::kItemHistory);
  for (auto entry = cursor.before(prefix + ordered(from) + '\xFF'); entry && entry->key.starts_with(prefix);
       entry = cursor.previous()) {
    const auto row = revision(leading_number(entry->key.substr(prefix.size() + sizeof(Time))));
    if (row && row->key == key && !visit(*row)) return;
  }
}

void ItemRows::scan(Table table, const RowVisitor& visit) const {
  Cursor cursor = txn_->cursor(table);
  for (auto row = cursor.before(id_ + '\xFF'); row && row->key.starts_with(id_); row = cursor.previous()) {
    if (!visit(item_row(row->value))) return;
  }
}

Item ItemRows::item(const ItemRow& row) const {
  return {.at = {labels(), std::string(row.key)},
          .value = std::string(row.value),
          .version = row.version,
          .created_at = row.created_at,
          .updated_at = row.updated_at,
          .expires_at = row.expires_at(),
          .origin = Decoder(row.details).read<Origin>()};
}

std::string ItemRows::row_key(std::uint64_t version) const { return id_ + ordered(version); }

std::string ItemRows::history_prefix(std::string_view key) const {
  if (key.size() <= kLongestPlainKey) return id_ + encode(key);
  return id_ + encode(std::string(key.substr(0, kLongestPlainKey)) + format_uuid(hash_uuid(key)));
}

std::string ItemRows::history_key(const ItemRow& row) const {
  return history_prefix(row.key) + ordered(row.updated_at) + ordered(row.version);
}

}  // namespace respool
