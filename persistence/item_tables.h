#pragma once

#include <functional>
#include <optional>

#include "events/store_calls.h"
#include "persistence/projection.h"

// Items of long-term memory as rows, with every revision that they have had. All reads come from here, so
// none wakes an actor. Everything throws StorageError or DecodeError.
namespace respool {

/// One revision. Its views point into the map, and last until the transaction's next write or end.
struct ItemRow {
  std::uint64_t version = 0;
  std::uint64_t first_version = 0;  // of the put that created the item
  Time created_at;
  Time updated_at;
  std::optional<Time> replaced_at;  // none while it is the item's value
  std::optional<Duration> ttl;
  Time touched_at;  // last put or refreshed
  std::string_view key;
  std::string_view value;    // empty for a deletion
  std::string_view terms;    // what keyword search knows of it; see ItemIndex
  std::string_view details;  // an encoded ItemDetails
  Position position = 0;     // of its record, by which its row of the change feed is found

  std::optional<Time> expires_at() const {
    return ttl && !replaced_at ? std::optional(touched_at + *ttl) : std::nullopt;
  }
};
BOOST_DESCRIBE_STRUCT(ItemRow, (),
                      (version, first_version, created_at, updated_at, replaced_at, ttl, touched_at, key,
                       value, terms, details, position))

/// What a scan has no use for.
struct ItemDetails {
  Origin origin;
  Indexing indexing;  // less the vector
};
BOOST_DESCRIBE_STRUCT(ItemDetails, (), (origin, indexing))

/// What a read sees. An item whose time is up is hidden from every read, swept or not.
struct Moment {
  Time now;
  std::optional<Time> as_of;
};

/// Returns whether to go on.
using RowVisitor = std::function<bool(const ItemRow&)>;

/// The rows of one namespace, within one transaction.
class ItemRows {
 public:
  /// None if nothing was ever put there.
  static std::optional<ItemRows> of(const Transaction& txn, std::string_view space, const Labels& ns);
  /// Visits the namespaces at and under `prefix`, in order, while `visit` returns true.
  static void for_each_under(const Transaction& txn, std::string_view space, const Labels& prefix,
                             const std::function<bool(const ItemRows&)>& visit);

  ItemRows(const Transaction& txn, std::string id, std::string name)
      : txn_(&txn), id_(std::move(id)), name_(std::move(name)) {}

  /// Eight bytes that no other namespace has, to begin keys with.
  const std::string& id() const { return id_; }
  Labels labels() const { return labels_in(name_); }

  std::optional<ItemRow> find(std::string_view key, const Moment& moment) const;
  /// Any revision, a deletion too.
  std::optional<ItemRow> revision(std::uint64_t version) const;
  /// The same, if it is its item's value now.
  std::optional<ItemRow> live_revision(std::uint64_t version) const;
  /// The same, if it is its item's value at `moment`.
  std::optional<ItemRow> revision_at(std::uint64_t version, const Moment& moment) const;

  /// Visits the items at `moment`. Those that still stand come newest first, and then, for a moment in the
  /// past, those replaced since, again newest first; false from `visit` ends only the one pass.
  void for_each_item(const Moment& moment, const RowVisitor& visit) const;
  /// Visits every revision, live ones first.
  void for_each_revision(const RowVisitor& visit) const;
  /// Visits one item's revisions, newest first, from the last one made at or before `from`.
  void for_each_revision_of(std::string_view key, Time from, const RowVisitor& visit) const;

  Item item(const ItemRow& row) const;

  std::string row_key(std::uint64_t version) const;
  std::string history_prefix(std::string_view key) const;
  std::string history_key(const ItemRow& row) const;

 private:
  void scan(Table table, const RowVisitor& visit) const;

  const Transaction* txn_;
  std::string id_;
  std::string name_;
};

/// One row of the change feed.
struct ChangeRow {
  std::string_view name;  // of the namespace
  ChangeKind kind = ChangeKind::put;
  std::string_view expired_key;
  Time at;
};
BOOST_DESCRIBE_STRUCT(ChangeRow, (), (name, kind, expired_key, at))

}  // namespace respool
