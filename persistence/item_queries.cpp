#include "persistence/item_queries.h"

#include <algorithm>
#include <charconv>
#include <set>

#include <fmt/format.h>

#include "persistence/rows.h"

namespace respool {
namespace {

// A feed for a quiet prefix passes over others' changes, and answers after this many so as not to stall.
constexpr std::size_t kChangesPassedPerPage = 100'000;

std::optional<Item> item_at(const ItemRows& rows, std::string_view key, const Moment& moment) {
  const auto row = rows.find(key, moment);
  return row ? std::optional(rows.item(*row)) : std::nullopt;
}

/// Empty if the value has no such field.
std::string field_in(std::string_view value, const Json::json_pointer& field) try {
  return value.empty() ? "" : to_text(from_text(value).at(field));
} catch (const Json::exception&) {
  return "";
}

bool fits(std::span<const std::string> labels, const Labels& pattern) {
  return std::ranges::equal(labels, pattern, [](const auto& label, const auto& wanted) {
    return wanted == "*" || label == wanted;
  });
}

bool is_listed(const Labels& labels, const ListNamespaces& query) {
  if (labels.size() < std::max(query.prefix.size(), query.suffix.size())) return false;
  return fits(std::span(labels).first(query.prefix.size()), query.prefix) &&
         fits(std::span(labels).last(query.suffix.size()), query.suffix);
}

bool holds_an_item(const ItemRows& rows, Time now) {
  bool found = false;
  rows.for_each_item({now}, [&](const ItemRow& /*row*/) { return !(found = true); });
  return found;
}

std::uint64_t newest_version(const ItemRows& rows) {
  std::uint64_t newest = 0;
  rows.for_each_revision([&](const ItemRow& row) {
    newest = std::max(newest, row.version);
    return false;  // the live and the past ones each begin with their newest
  });
  return newest;
}

/// An item that has expired takes its history along.
bool has_item_expired(const ItemRows& rows, const ItemRow& revision, Time now) {
  bool has_expired = revision.expires_at().value_or(Time::max()) <= now;
  if (has_expired || rows.live_revision(revision.version)) return has_expired;
  rows.for_each_revision_of(revision.key, Time::max(), [&](const ItemRow& newest) {
    has_expired = newest.expires_at().value_or(Time::max()) <= now;
    return false;
  });
  return has_expired;
}

template <class T>
std::vector<T> page_of(std::vector<T> all, std::size_t offset, std::size_t limit) {
  all.resize(std::min(all.size(), offset + limit));
  all.erase(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(std::min(all.size(), offset)));
  return all;
}

/// A cursor is the last change passed: its position in the log and its version, in hex.
std::string cursor_text(std::string_view key) {
  return fmt::format("{:016x}{:016x}", leading_number(key), leading_number(key.substr(8)));
}

std::string cursor_key(std::string_view cursor) {
  if (cursor.empty()) return ordered(0) + ordered(0);
  std::string key;
  for (std::size_t at = 0; cursor.size() == 32 && at < cursor.size(); at += 16) {
    std::uint64_t number = 0;
    const char* const end = cursor.data() + at + 16;
    if (std::from_chars(cursor.data() + at, end, number, 16).ptr == end) key += ordered(number);
  }
  if (key.size() != 16)
    throw StorageError(Code::invalid_argument, "\"cursor\" is not one that this feed gave");
  return key;
}

/// None if the revision has expired since.
std::optional<Item> changed_item(const ItemView& view, const ChangeRow& change, std::uint64_t version) {
  Labels labels = labels_in(change.name);
  if (change.kind == ChangeKind::expired)
    return Item{{std::move(labels), std::string(change.expired_key)}, {}, version, change.at, change.at};
  const auto rows = ItemRows::of(view.txn, view.space, labels);
  const auto row = rows ? rows->revision(version) : std::nullopt;
  return row ? std::optional(rows->item(*row)) : std::nullopt;
}

}  // namespace

std::optional<Item> read_items(const ItemView& view, const GetItem& query) {
  const auto rows = ItemRows::of(view.txn, view.space, query.at.ns);
  return rows ? item_at(*rows, query.at.key, {view.now, query.as_of}) : std::nullopt;
}

std::vector<Item> read_items(const ItemView& view, const ItemHistory& query) {
  std::vector<Item> items;
  const auto rows = ItemRows::of(view.txn, view.space, query.at.ns);
  if (!rows || query.limit == 0) return items;
  const auto from = query.before ? rows->revision(*query.before) : std::nullopt;
  const Time start = from && from->key == query.at.key ? from->updated_at : Time::max();
  rows->for_each_revision_of(query.at.key, start, [&](const ItemRow& row) {
    if (row.expires_at().value_or(Time::max()) <= view.now) return false;
    if (query.before && row.version >= *query.before) return true;
    Item item = rows->item(row);
    if (query.field) item.value = field_in(row.value, *query.field);
    // A field was changed by the oldest of the revisions in a row that give it one value.
    if (query.field && !items.empty() && items.back().value == item.value) items.pop_back();
    items.push_back(std::move(item));
    return items.size() < query.limit + (query.field ? 1 : 0);
  });
  if (query.field && !items.empty() && (items.size() > query.limit || items.back().value.empty()))
    items.pop_back();
  return items;
}

std::vector<Item> read_items(const ItemView& view, const NamespaceHistory& query) {
  std::vector<Item> items;
  const auto rows = ItemRows::of(view.txn, view.space, query.ns);
  if (!rows) return items;
  const std::uint64_t end = std::min(newest_version(*rows) + 1, query.before.value_or(UINT64_MAX));
  for (std::uint64_t above = end; above > 1 && items.size() < query.limit; --above) {
    const auto row = rows->revision(above - 1);
    if (row && !has_item_expired(*rows, *row, view.now)) items.push_back(rows->item(*row));
  }
  return items;
}

std::vector<Item> read_items(const ItemView& view, const FetchRevisions& query) {
  std::vector<Item> items;
  for (const Item& wanted : query.wanted) {
    const auto rows = ItemRows::of(view.txn, view.space, wanted.at.ns);
    const auto row = rows ? rows->revision(wanted.version) : std::nullopt;
    if (!row || row->expires_at().value_or(Time::max()) <= view.now) continue;
    Item& item = items.emplace_back(rows->item(*row));
    item.score = wanted.score;
    item.expires_at = wanted.expires_at;
  }
  return items;
}

std::vector<Labels> read_items(const ItemView& view, const ListNamespaces& query) {
  std::vector<Labels> listed;
  const Labels fixed(query.prefix.begin(), std::ranges::find(query.prefix, "*"));
  ItemRows::for_each_under(view.txn, view.space, fixed, [&](const ItemRows& rows) {
    Labels labels = rows.labels();
    if (!is_listed(labels, query)) return true;
    labels.resize(std::min(labels.size(), query.max_depth.value_or(labels.size())));
    if ((listed.empty() || listed.back() != labels) && holds_an_item(rows, view.now))
      listed.push_back(std::move(labels));
    return listed.size() < query.offset + query.limit;
  });
  return page_of(std::move(listed), query.offset, query.limit);
}

std::vector<Difference> read_items(const ItemView& view, const DiffItems& query) {
  const Time to = query.to.value_or(Time::max());
  const auto [earlier, later] = std::minmax(query.from, to);
  std::vector<Difference> differences;
  ItemRows::for_each_under(
      view.txn, view.space, query.prefix, [&, earlier = earlier, later = later](const ItemRows& rows) {
        std::set<std::string_view> changed;
        rows.for_each_revision([&](const ItemRow& row) {
          if (row.updated_at > earlier && row.updated_at <= later) changed.insert(row.key);
          return true;
        });
        for (const std::string_view key : changed) {
          auto before = item_at(rows, key, {view.now, query.from});
          auto after = item_at(rows, key, {view.now, to});
          if (before && after ? before->value == after->value : !before && !after) continue;
          differences.push_back({{rows.labels(), std::string(key)}, std::move(before), std::move(after)});
          if (differences.size() >= query.offset + query.limit) return false;
        }
        return true;
      });
  return page_of(std::move(differences), query.offset, query.limit);
}

ChangePage read_items(const ItemView& view, const FollowChanges& query) {
  const std::string space = encode(view.space);
  const std::string prefix = namespace_name(query.prefix);
  std::string passed = cursor_key(query.cursor);
  Cursor cursor = view.txn.cursor(derived_tables::kItemChanges);
  ChangePage page;
  std::size_t count = 0;
  for (auto row = cursor.at_or_after(space + passed + '\0'); row && row->key.starts_with(space);
       row = cursor.next()) {
    page.has_more = page.changes.size() == query.limit || ++count > kChangesPassedPerPage;
    if (page.has_more) break;
    passed = row->key.substr(space.size());
    const auto change = unseal(row->value).read<ChangeRow>();
    auto item = change.name.starts_with(prefix) ? changed_item(view, change, leading_number(passed.substr(8)))
                                                : std::nullopt;
    if (item) page.changes.emplace_back(change.kind, std::move(*item));
  }
  page.cursor = cursor_text(passed);
  return page;
}

ItemPut put_restoring(const ItemRow& row) {
  return {.key = std::string(row.key),
          .value = std::string(row.value),
          .ttl = row.ttl,
          .indexing = decode<ItemDetails>(row.details).indexing,
          .restores = row.version};
}

ItemPut put_in_place_of(const ItemRow& row, std::string value) {
  Indexing indexing = decode<ItemDetails>(row.details).indexing;
  indexing.vector_model.clear();  // a caller's vector was of the old value
  return {.key = std::string(row.key),
          .value = std::move(value),
          .ttl = row.ttl,
          .indexing = std::move(indexing)};
}

Reversal reversal_of(const ItemView& view, const UndoChange& undo) {
  const auto rows = ItemRows::of(view.txn, view.space, undo.ns);
  const auto change = rows ? rows->revision(undo.version) : std::nullopt;
  if (!change)
    throw StorageError(Code::not_found,
                       fmt::format("the namespace has no change with version {}", undo.version));
  std::vector<ItemRow> newest;
  rows->for_each_revision_of(change->key, Time::max(), [&](const ItemRow& row) {
    newest.push_back(row);
    return newest.size() < 2;
  });
  if (newest[0].version != undo.version) {
    throw StorageError(
        Code::version_conflict,
        fmt::format("item \"{}\" has changed again, to version {}, so undoing version {} would lose that",
                    change->key, newest[0].version, undo.version));
  }
  Reversal reversal{{.key = std::string(change->key)}, change->value.empty() ? 0 : undo.version};
  if (newest.size() == 2) reversal.put = put_restoring(newest[1]);
  return reversal;
}

}  // namespace respool
