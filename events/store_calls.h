#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "events/json.h"
#include "events/memory_events.h"

// What can be asked of long-term memory, through any door. `Reply` is what each operation answers with.
namespace respool {

/// A namespace, or a prefix of some.
using Labels = std::vector<std::string>;

/// The name of a namespace's stream: each label and a NUL. Names sort as labels do, and a prefix of the
/// labels gives a prefix of the name.
std::string namespace_name(const Labels& labels);
Labels labels_in(std::string_view name);
/// Refuses labels that are blank, hold a NUL or are too long together.
Result<> check_labels(const Labels& labels);

struct ItemKey {
  Labels ns;
  std::string key;
};

/// What a hybrid score was made of.
struct ScoreParts {
  float cosine = 0;
  float keywords = 0;
};

/// An item as one change left it.
struct Item {
  ItemKey at;
  std::string value;          // a JSON object; empty if the change removed the item
  std::uint64_t version = 0;  // counts the changes of its namespace
  Time created_at;
  Time updated_at;
  std::optional<Time> expires_at;
  Origin origin;
  std::optional<double> score;  // of a search; higher is closer
  std::optional<ScoreParts> score_parts;
};

struct GetItem {
  using Reply = std::optional<Item>;
  ItemKey at;
  std::optional<Time> as_of;
  bool refresh_ttl = true;  // not of a read as of some time
};

struct Written {
  std::uint64_t version = 0;  // of the last change made; 0 if there was nothing to change
};

struct PutItem {
  using Reply = Written;
  ItemKey at;
  Json value;  // an object, or null to delete
  Indexing indexing;
  std::optional<Duration> ttl;
  /// Fails with `version_conflict` unless the item is at this version; 0 asks that there be none.
  std::optional<std::uint64_t> if_version;
  std::optional<Duration> ttl_left;  // as in ItemPut
  std::string moved_from;            // as in Origin
};

enum class SearchMode : std::uint8_t { hybrid, keyword, vector };
BOOST_DESCRIBE_ENUM(SearchMode, hybrid, keyword, vector)

/// With no query and no vector, items come most recently changed first.
struct SearchItems {
  using Reply = std::vector<Item>;
  Labels prefix;
  std::string query;
  Json filter;  // see events/filter.h
  std::size_t limit = 10;
  std::size_t offset = 0;
  std::optional<Time> as_of;
  bool refresh_ttl = true;
  SearchMode mode = SearchMode::hybrid;
  std::vector<float> vector;  // of the query, in place of the embedder's
  std::string vector_model;   // whose vectors it may be compared with
  std::optional<double> threshold;
  double recency_weight = 0;  // from 0 to 1
  Duration half_life = std::chrono::days(30);
};

/// Searches fact memory. The facts that are found come first, best first. After them, with no score, come
/// those that their relations lead to.
struct SearchFacts {
  using Reply = std::vector<Item>;
  std::string query;
  Json filter;  // see memory/facts/fact_filter.h
  std::size_t limit = 10;
  std::optional<double> threshold;  // 0 fills the page; by default 0.1 where there are vectors
  std::size_t hops = 1;
  std::optional<Time> as_of;
  bool show_expired = false;
  SearchMode mode = SearchMode::hybrid;
  double recency_weight = 0;
  Duration half_life = std::chrono::days(30);
  Labels ns;  // if given, no other namespace is searched
};

/// The namespaces that hold an item, sorted. "*" stands for any one label.
struct ListNamespaces {
  using Reply = std::vector<Labels>;
  Labels prefix;
  Labels suffix;
  std::optional<std::size_t> max_depth;
  std::size_t limit = 100;
  std::size_t offset = 0;
};

/// Every change of one item, newest first.
struct ItemHistory {
  using Reply = std::vector<Item>;
  ItemKey at;
  std::optional<std::uint64_t> before;  // a version; exclusive
  std::size_t limit = 100;
  /// A JSON pointer. Only the changes to that field are given, each with the field's value.
  std::optional<Json::json_pointer> field;
};

/// The changes of all items of one namespace, newest first.
struct NamespaceHistory {
  using Reply = std::vector<Item>;
  Labels ns;
  std::optional<std::uint64_t> before;  // a version; exclusive
  std::size_t limit = 100;
};

/// Gives an item the value that it had before one change, as a new change. Fails with `version_conflict`
/// if the item has changed again since.
struct UndoChange {
  using Reply = Written;
  Labels ns;
  std::uint64_t version = 0;
};

struct Difference {
  ItemKey at;
  std::optional<Item> before;
  std::optional<Item> after;
};

/// The items whose value differs between two times, by namespace and key.
struct DiffItems {
  using Reply = std::vector<Difference>;
  Labels prefix;
  Time from;
  std::optional<Time> to;  // by default now
  std::size_t limit = 100;
  std::size_t offset = 0;
};

enum class ChangeKind : std::uint8_t { put, deleted, expired };
BOOST_DESCRIBE_ENUM(ChangeKind, put, deleted, expired)

struct ChangePage {
  std::vector<std::pair<ChangeKind, Item>> changes;
  std::string cursor;
  bool has_more = false;
};

/// Changes in the order that they were committed. A cursor stays good across restarts and compactions.
struct FollowChanges {
  using Reply = ChangePage;
  Labels prefix;
  std::string cursor;  // empty for the first change
  std::size_t limit = 100;
};

/// The very revisions that an earlier read saw, less those that have expired since.
struct FetchRevisions {
  using Reply = std::vector<Item>;
  std::vector<Item> wanted;  // by namespace and version; scores and times of expiry are kept
};

/// The operations that a node or a batch can hold.
using StoreOperation = std::variant<GetItem, PutItem, SearchItems, ListNamespaces, SearchFacts>;

}  // namespace respool
