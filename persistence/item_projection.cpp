#include "persistence/item_projection.h"

#include <set>

#include "events/event_codec.h"
#include "persistence/item_tags.h"
#include "persistence/rows.h"

namespace respool {
namespace {

/// Writes the rows for the events of one record.
class ItemProjector {
 public:
  ItemProjector(Transaction& txn, const Record& record, ItemIndex& index)
      : txn_(txn), record_(record), index_(index), rows_(txn, namespace_id(), record.stream.name) {}

  void project(const EncodedEvent& event) {
    time_ = event.time;
    if (event.is<MemoryEvent, ItemPut>()) on(event.as<ItemPut>(nullptr));
    if (event.is<MemoryEvent, ItemDeleted>()) on(event.as<ItemDeleted>(nullptr));
    if (event.is<MemoryEvent, ItemRefreshed>()) on(event.as<ItemRefreshed>(nullptr));
    if (event.is<MemoryEvent, ItemExpired>()) on(event.as<ItemExpired>(nullptr));
    if (event.is<MemoryEvent, ItemsErased>()) on(event.as<ItemsErased>(nullptr));
    if (event.is<MemoryEvent, NamespaceErased>()) erase_namespace();
  }

 private:
  std::string namespace_key() const { return encode(record_.stream.space) + record_.stream.name; }

  /// The position of the stream's first record, which no other stream can have.
  std::string namespace_id() {
    const std::string key = namespace_key();
    if (const auto id = txn_.get(derived_tables::kNamespaces, key)) return std::string(*id);
    txn_.put(derived_tables::kNamespaces, key, ordered(record_.position));
    return ordered(record_.position);
  }

  void on(const ItemPut& put) {
    const std::string terms = index_.terms_of(put);
    const Indexing& indexing = put.indexing;
    const std::string details = encode(ItemDetails{put.origin,
                                                   {.fields = indexing.fields,
                                                    .turn = indexing.turn,
                                                    .vector_model = indexing.vector_model,
                                                    .tags = indexing.tags}});
    ItemRow row = succeed(put.key, put.version, put.restores != 0);
    row.ttl = put.ttl;
    row.touched_at = put.ttl_start(time_);
    row.value = put.value;
    row.terms = terms;
    row.details = details;
    add(derived_tables::kLiveItems, row, ChangeKind::put);
    for (const std::string& tag : indexing.tags)
      txn_.put(derived_tables::kItemTags, tag_key(record_.stream.space, tag, rows_, put.version),
               record_.stream.name);
    index_.added(txn_, rows_, put);
  }

  void on(const ItemDeleted& deleted) {
    const std::string details = encode(ItemDetails{deleted.origin});
    ItemRow row = succeed(deleted.key, deleted.version, false);
    row.replaced_at = row.updated_at;
    row.details = details;
    add(derived_tables::kPastItems, row, ChangeKind::deleted);
  }

  void on(const ItemRefreshed& refreshed) {
    auto row = last_revision(refreshed.key);
    if (!row || row->replaced_at) return;
    row->touched_at = time_;
    txn_.put(derived_tables::kLiveItems, rows_.row_key(row->version), seal(*row));
  }

  void on(const ItemExpired& expired) {
    forget(expired.key);
    note_change(expired.version, {record_.stream.name, ChangeKind::expired, expired.key, time_});
    txn_.put(derived_tables::kItemHistory,
             expiries_prefix() + ordered(record_.position) + ordered(expired.version), {});
  }

  void on(const ItemsErased& erased) {
    for (const std::string& key : erased.keys) forget(key);
  }

  void erase_namespace() {
    std::set<std::string> keys;
    rows_.for_each_revision([&](const ItemRow& row) {
      keys.emplace(row.key);
      return true;
    });
    for (const std::string& key : keys) forget(key);
    const std::string prefix = expiries_prefix();
    std::vector<std::string> expiries;
    txn_.for_each(derived_tables::kItemHistory, prefix,
                  [&](Row row) { expiries.emplace_back(row.key.substr(prefix.size())); });
    for (const std::string& place : expiries)
      txn_.erase(derived_tables::kItemChanges, encode(record_.stream.space) + place);
    txn_.erase_under(derived_tables::kItemHistory, prefix);
    txn_.erase(derived_tables::kNamespaces, namespace_key());
  }

  /// Leaves the rows as if the item had never been.
  void forget(std::string_view key) {
    while (const auto row = last_revision(key)) {
      const std::string history_key = rows_.history_key(*row);
      const auto details = decode<ItemDetails>(row->details);
      for (const std::string& tag : details.indexing.tags)
        txn_.erase(derived_tables::kItemTags, tag_key(record_.stream.space, tag, rows_, row->version));
      txn_.erase(row->replaced_at ? derived_tables::kPastItems : derived_tables::kLiveItems,
                 rows_.row_key(row->version));
      txn_.erase(derived_tables::kItemHistory, history_key);
      txn_.erase(derived_tables::kItemChanges, change_key(row->position, row->version));
      index_.removed(txn_, rows_, row->version);
    }
  }

  std::string expiries_prefix() const { return rows_.history_prefix(""); }

  std::string change_key(Position position, std::uint64_t version) const {
    return encode(record_.stream.space) + ordered(position) + ordered(version);
  }

  /// Moves the item's present value, if it has one, into the past, and begins the row that follows it.
  /// A put after a deletion makes a new item, unless it undoes that deletion.
  ItemRow succeed(std::string_view key, std::uint64_t version, bool is_undo) {
    ItemRow next{.version = version,
                 .first_version = version,
                 .created_at = time_,
                 .updated_at = time_,
                 .touched_at = time_,
                 .key = key,
                 .position = record_.position};
    auto last = last_revision(key);
    if (!last) return next;
    next.updated_at = std::max(time_, last->updated_at);  // history stays in order if the clock goes back
    if (last->replaced_at && !is_undo) return next;
    next.first_version = last->first_version;
    next.created_at = last->created_at;
    if (last->replaced_at) return next;
    last->replaced_at = next.updated_at;
    txn_.put(derived_tables::kPastItems, rows_.row_key(last->version), seal(*last));
    txn_.erase(derived_tables::kLiveItems, rows_.row_key(last->version));
    index_.replaced(txn_, rows_, last->version);
    return next;
  }

  void add(Table table, const ItemRow& row, ChangeKind kind) {
    txn_.put(table, rows_.row_key(row.version), seal(row));
    txn_.put(derived_tables::kItemHistory, rows_.history_key(row), {});
    note_change(row.version, {record_.stream.name, kind, {}, row.updated_at});
  }

  void note_change(std::uint64_t version, const ChangeRow& change) {
    txn_.put(derived_tables::kItemChanges, change_key(record_.position, version), seal(change));
  }

  std::optional<ItemRow> last_revision(std::string_view key) const {
    std::optional<ItemRow> last;
    rows_.for_each_revision_of(key, Time::max(), [&](const ItemRow& row) {
      last = row;
      return false;
    });
    return last;
  }

  Transaction& txn_;
  const Record& record_;
  ItemIndex& index_;
  ItemRows rows_;
  Time time_;
};

}  // namespace

void project_items(Transaction& txn, std::span<const Record> records, ItemIndex& index) {
  for (const Record& record : records) {
    if (record.stream.kind != StreamKind::memory) continue;
    ItemProjector projector(txn, record, index);
    for_each_event(record, [&](const EncodedEvent& event) { projector.project(event); });
  }
}

}  // namespace respool
